option(ONNX_LIGHT_LIBFUZZER "Drive the fuzz targets with clang's libFuzzer" OFF)

add_library(fuzz_support OBJECT mutator.cc tree.cc)
target_include_directories(fuzz_support PUBLIC ../../src)
target_link_libraries(fuzz_support PUBLIC onnx_light::onnx_optim)
if(ONNX_LIGHT_LIBFUZZER)
  target_compile_options(onnx_optim PRIVATE -fsanitize=fuzzer-no-link)
  target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_support PRIVATE driver.cc)
endif()

# The tests start from the files that seeds.py writes to seeds/ in the build folder.
# Further arguments are more sources.
function(add_fuzz_target name seeds runs)
  add_executable(fuzz_${name} ${name}.cc ${ARGN})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  add_dependencies(cpp_tests fuzz_${name})
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -runs=${runs} -seed=1 ${PROJECT_BINARY_DIR}/seeds/${seeds})
endfunction()

add_fuzz_target(wire models 10000)
add_fuzz_target(expressions formulas 10000)
add_fuzz_target(inference models 10000 model_inputs.cc)
add_fuzz_target(context models 3000 model_inputs.cc)
add_fuzz_target(simplify models 5000 model_inputs.cc)
