// The settings of an inference, from Python's keywords.

#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "bindings.h"
#include "gil.h"
#include "inference/external_data.h"

namespace onnx_light::bindings {
namespace {

using core::Settings;

template <class Plain>
void Read(py::handle given, Plain& into) {
  into = given.cast<Plain>();
}

void Read(py::handle given, core::DimSetting& into) {
  if (given.is_none()) {
    into = std::string();
  } else if (py::isinstance<py::str>(given)) {
    into = given.cast<std::string>();
  } else {
    into = ToInteger(given);
  }
}

// A number, an array, or lists of them.
void Read(py::handle given, std::vector<core::Element>& into) {
  if (Py_EnterRecursiveCall(" in a value") != 0) throw py::error_already_set();
  const std::unique_ptr<PyObject, void (*)(PyObject*)> level(given.ptr(),
                                                             [](PyObject*) { Py_LeaveRecursiveCall(); });
  if (py::hasattr(given, "tolist")) return Read(given.attr("tolist")(), into);
  if (py::isinstance<py::list>(given) || py::isinstance<py::tuple>(given)) {
    for (const py::handle item : given) Read(item, into);
  } else {
    into.push_back(given.cast<core::Element>());
  }
}

template <class Item>
void Read(py::handle given, std::vector<Item>& into) {
  if (py::isinstance<py::str>(given)) throw py::cast_error();
  into.clear();
  for (const py::handle item : given) Read(item, into.emplace_back());
}

template <class Item>
void Read(py::handle given, std::map<std::string, Item, std::less<>>& into) {
  into.clear();
  for (const auto [name, item] : py::dict(py::reinterpret_borrow<py::object>(given)))
    Read(item, into[name.template cast<std::string>()]);
}

template <auto kMember>
void Member(py::handle given, Settings& settings) {
  Read(given, settings.*kMember);
}

void FallbackRule(py::handle rule, Settings& settings) { settings.find_missing_rule = SchemaRules(rule); }

void ModelPath(py::handle path, Settings& settings) {
  settings.read_external = core::ExternalReaderFor(path.cast<std::filesystem::path>());
}

// A new keyword is a line here, and one in _core/__init__.pyi.
constexpr std::pair<std::string_view, void (*)(py::handle, Settings&)> kKeywords[] = {
    {"check_type", Member<&Settings::check_type>},
    {"strict", Member<&Settings::strict>},
    {"trust_declared", Member<&Settings::trust_declared>},
    {"trust_defaults", Member<&Settings::trust_defaults>},
    {"merge_broadcasts", Member<&Settings::merge_broadcasts>},
    {"dims", Member<&Settings::dims>},
    {"input_shapes", Member<&Settings::input_shapes>},
    {"assume", Member<&Settings::assumptions>},
    {"values", Member<&Settings::values>},
    {"fallback_rule", FallbackRule},
    {"model_path", ModelPath},
};

Settings Changed(Settings settings, const py::kwargs& keywords) {
  for (const auto [key, value] : keywords) {
    const auto name = key.cast<std::string_view>();
    const auto* keyword = std::find_if(std::begin(kKeywords), std::end(kKeywords),
                                       [&](const auto& listed) { return listed.first == name; });
    if (keyword == std::end(kKeywords)) throw py::type_error(core::Text("there is no setting '", name, "'"));
    try {
      if (!value.is_none()) keyword->second(value, settings);
    } catch (const py::cast_error&) {
      throw py::type_error(core::Text(name, " cannot be ", py::repr(value).cast<std::string>()));
    }
  }
  return settings;
}

}  // namespace

Settings DefaultSettings() {
  Settings settings;
  settings.registry = core::Registry::Current();
  settings.find_missing_rule = SchemaRules({});
  settings.poll = SignalPoll();
  return settings;
}

void BindSettings(const py::module_& module) {
  py::class_<Settings>(module, "Settings", py::module_local())
      .def(py::init([](const py::kwargs& keywords) { return Changed(DefaultSettings(), keywords); }))
      .def("replace", Changed)
      .def_property_readonly("changes_inputs", &Settings::changes_inputs);
}

}  // namespace onnx_light::bindings
