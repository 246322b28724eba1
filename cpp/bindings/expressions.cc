#include "onnx_light/onnx_optim/expressions.h"

#include <pybind11/native_enum.h>
#include <pybind11/stl.h>

#include "bindings.h"

namespace onnx_light::bindings {
namespace {

using namespace onnx_optim::expressions;
using namespace py::literals;
using SharedNode = std::shared_ptr<Node>;

DimType ToDim(py::handle dim) {
  if (PyUnicode_Check(dim.ptr())) return std::string(py::reinterpret_borrow<py::str>(dim));
  return ToInteger(dim);
}

// A child shares ownership of its whole tree.
SharedNode Child(const SharedNode& parent, const NodePtr& child) { return {parent, child.get()}; }

template <class Kind>
using NodeClass = py::class_<Kind, Node, std::shared_ptr<Kind>>;

void BindTree(py::module_& module) {
  py::native_enum<BinOpKind>(module, "BinOpKind", "enum.Enum")
      .value("Add", BinOpKind::Add)
      .value("Sub", BinOpKind::Sub)
      .value("Mult", BinOpKind::Mult)
      .value("FloorDiv", BinOpKind::FloorDiv)
      .value("ExactDiv", BinOpKind::ExactDiv)
      .value("Mod", BinOpKind::Mod)
      .value("BitXor", BinOpKind::BitXor)
      .value("BitAnd", BinOpKind::BitAnd)
      .value("TrueDiv", BinOpKind::TrueDiv)
      .value("Pow", BinOpKind::Pow)
      .finalize();
  py::native_enum<UnaryOpKind>(module, "UnaryOpKind", "enum.Enum")
      .value("USub", UnaryOpKind::USub)
      .value("UAdd", UnaryOpKind::UAdd)
      .finalize();

  py::class_<Node, SharedNode>(module, "Node", "A read-only node of a syntax tree.").def("__str__", unparse);
  NodeClass<Constant>(module, "Constant").def_readonly("value", &Constant::value);
  NodeClass<Name>(module, "Name").def_readonly("id", &Name::id);
  NodeClass<BinOp>(module, "BinOp")
      .def_property_readonly("left", [](const std::shared_ptr<BinOp>& n) { return Child(n, n->left); })
      .def_readonly("op", &BinOp::op)
      .def_property_readonly("right", [](const std::shared_ptr<BinOp>& n) { return Child(n, n->right); });
  NodeClass<UnaryOp>(module, "UnaryOp")
      .def_readonly("op", &UnaryOp::op)
      .def_property_readonly("operand",
                             [](const std::shared_ptr<UnaryOp>& n) { return Child(n, n->operand); });
  NodeClass<Call>(module, "Call")
      .def_readonly("func", &Call::func)
      .def_property_readonly("args", [](const std::shared_ptr<Call>& call) {
        py::list args;
        for (const NodePtr& arg : call->args) args.append(Child(call, arg));
        return args;
      });

  module.def(
      "parse", [](const std::string& expr) { return SharedNode(parse(expr)); }, "expr"_a,
      "The tree of an expression, as written. Raises RuntimeError on bad syntax.");
  module.def("unparse", unparse, "node"_a, "The text of a tree, with no spaces and no needless brackets.");
}

void BindArithmetic(py::module_& module) {
  const auto binary = [&](const char* name, decltype(&dim_add) function, const char* doc) {
    module.def(
        name, [function](py::handle a, py::handle b) { return function(ToDim(a), ToDim(b)); }, "a"_a, "b"_a,
        doc);
  };
  binary("dim_add", dim_add, "`a + b`, simplified.");
  binary("dim_sub", dim_sub, "`a - b`, simplified.");
  binary("dim_mul", dim_mul, "`a * b`, simplified.");
  binary("dim_div", dim_div, "`a // b`, simplified.");
  binary("dim_exact_div", dim_exact_div, "`a /: b`, simplified, for a `b` that divides `a`.");
  binary("dim_mod", dim_mod, "`a % b`, simplified.");
  binary("dim_max", dim_max, "The greater of two dims, simplified.");
  binary("dim_min", dim_min, "The smaller of two dims, simplified.");
  module.def(
      "dim_multi_mul",
      [](const py::args& args) {
        std::vector<DimType> dims;
        for (const py::handle arg : args) dims.push_back(ToDim(arg));
        return dim_multi_mul(dims);
      },
      "The product of all arguments, simplified.");

  const auto to_string = [](py::handle dim) { return dim_to_string(ToDim(dim)); };
  module.def("dim_to_string", to_string, "d"_a, "A dim as text.");
  module.def("simplify_result_to_string", to_string, "r"_a, "What `simplify_expression` gave, as text.");
}

}  // namespace

void BindExpressions(py::module_ module) {
  BindTree(module);
  BindArithmetic(module);
  module.attr("kDimInfinity") = kDimInfinity;
  module.attr("kMaxNesting") = kMaxNesting;
  py::native_enum<CompareResult>(module, "CompareResult", "enum.Enum")
      .value("Smaller", CompareResult::Smaller)
      .value("Equal", CompareResult::Equal)
      .value("Greater", CompareResult::Greater)
      .value("Unknown", CompareResult::Unknown)
      .finalize();

  module.def(
      "simplify_expression",
      [](py::handle expr) {
        return std::visit([](const auto& given) { return simplify_expression(given); }, ToDim(expr));
      },
      "expr"_a, "The normal form: an int if it is a number. Text that is no formula comes back as it is.");
  module.def("simplify_two_expressions", simplify_two_expressions, "expr1"_a, "expr2"_a,
             "The non-zero coefficients of `expr1 - expr2`, with the constant under the key '1'.");
  module.def("_compare", [](const std::string& expr1, const std::string& expr2) {
    const auto [result, difference] = compare_expressions(expr1, expr2);
    return py::make_tuple(result, difference);
  });
  module.def(
      "evaluate_expression",
      [](const std::string& expr, const py::object& context) {
        std::unordered_map<std::string, int64_t> values;
        for (const auto& [name, value] : py::dict(context)) values[py::str(name)] = ToInteger(value);
        return evaluate_expression(expr, values);
      },
      "expr"_a, "context"_a, "The value of an expression, given those of its names.");
  module.def("parse_expression_tokens", parse_expression_tokens, "expr"_a,
             "The names in an expression; just the text itself if it does not parse.");
  module.def("rename_expression", rename_expression, "expr"_a, "mapping"_a,
             "Replaces names, spells `Max(a,b)` as `a^b` and drops spaces, without simplifying.");
  module.def("rename_dynamic_expression", rename_dynamic_expression, "expression"_a, "replacements"_a,
             "Renames, and folds only `x^x`, `x+0` and `x*1`. Text that does not parse comes back as it is.");
  module.def("rename_dynamic_dimensions", rename_dynamic_dimensions, "constraints"_a, "original"_a,
             "ban_prefix"_a = "DYN",
             "Maps each name to the first name of `original` that it is known to equal.");
  module.def("_dim_ranges", [](const std::vector<std::pair<std::string, std::string>>& equalities,
                               const std::vector<std::string>& tokens) {
    py::dict ranges;
    for (const auto& [name, range] : dim_ranges_from_expressions(equalities, tokens)) {
      ranges[py::str(name)] = py::make_tuple(range.lower, range.upper);
    }
    return ranges;
  });
}

}  // namespace onnx_light::bindings
