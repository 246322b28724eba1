# Each NAME_test.cc is a program of its own; the target `cpp_tests` builds them all.
add_custom_target(cpp_tests)
file(GLOB test_sources CONFIGURE_DEPENDS *_test.cc)
foreach(source IN LISTS test_sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ../src)
  target_link_libraries(${name} PRIVATE onnx_light::onnx_optim)
  add_dependencies(cpp_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_library(rules_plugin SHARED rules_plugin.cc)
target_link_libraries(rules_plugin PRIVATE onnx_light::onnx_optim)
target_link_libraries(rules_test PRIVATE rules_plugin)

if(ONNX_LIGHT_SANITIZE)
  add_subdirectory(fuzz)
endif()
