// Builds, prints, renames and frees syntax trees. A long chain makes a deep tree, so nothing recurses.

#include <iterator>
#include <typeinfo>

#include "expressions/parser.h"

namespace onnx_light::onnx_optim::expressions {
namespace {

using core::Instruction;
using core::Precedence;
using Renaming = std::unordered_map<std::string, std::string>;

void DetachChildren(Node* node, std::vector<NodePtr>& detached) {
  const auto detach = [&](NodePtr& child) {
    if (child) detached.push_back(std::move(child));
  };
  if (auto* binary = dynamic_cast<BinOp*>(node)) {
    detach(binary->left);
    detach(binary->right);
  } else if (auto* unary = dynamic_cast<UnaryOp*>(node)) {
    detach(unary->operand);
  } else if (auto* call = dynamic_cast<Call*>(node)) {
    for (NodePtr& arg : call->args) detach(arg);
  }
}

NodePtr Pop(std::vector<NodePtr>& stack) {
  NodePtr top = std::move(stack.back());
  stack.pop_back();
  return top;
}

void FreeChildren(Node& root) {
  std::vector<NodePtr> pending;
  DetachChildren(&root, pending);
  while (!pending.empty()) DetachChildren(Pop(pending).get(), pending);
}

// Stops at the first difference, so a long chain is not read again for each of its links.
bool AreSame(const Node& first, const Node& second) {
  std::vector<std::pair<const Node*, const Node*>> pending = {{&first, &second}};
  while (!pending.empty()) {
    const auto [a, b] = pending.back();
    pending.pop_back();
    const auto* binary = dynamic_cast<const BinOp*>(a);
    const auto* other = dynamic_cast<const BinOp*>(b);
    if (!binary || !other) {
      if (typeid(*a) != typeid(*b) || unparse(*a) != unparse(*b)) return false;
      continue;
    }
    if (binary->op != other->op) return false;
    pending.emplace_back(binary->left.get(), other->left.get());
    pending.emplace_back(binary->right.get(), other->right.get());
  }
  return true;
}

bool IsConstant(const NodePtr& node, int64_t value) {
  const auto* constant = dynamic_cast<const Constant*>(node.get());
  return constant && constant->value == value;
}

// Makes the tree of a text, and rewrites it on the way.
struct Builder {
  NodePtr build(std::string_view text) const {
    std::vector<NodePtr> stack;
    const core::Instructions steps = core::ParseInstructions(text);
    for (const Instruction& step : steps) {
      if (step.kind == Instruction::kNumber) {
        stack.push_back(std::make_unique<Constant>(step.number));
      } else if (step.kind == Instruction::kName) {
        stack.push_back(name(std::string(step.name), steps.size() == 1));
      } else if (step.kind == Instruction::kUnary) {
        stack.push_back(std::make_unique<UnaryOp>(step.unary(), Pop(stack)));
      } else if (step.kind == Instruction::kBinary) {
        NodePtr right = Pop(stack);
        stack.push_back(binary(Pop(stack), step.binary(), std::move(right)));
      } else {
        const auto first = stack.end() - step.number;
        std::vector<NodePtr> args(std::make_move_iterator(first), std::make_move_iterator(stack.end()));
        stack.erase(first, stack.end());
        stack.push_back(call(std::string(step.name), std::move(args)));
      }
    }
    return Pop(stack);
  }

  // A new name may be a formula, which must keep its own brackets, or a label, which gets some.
  NodePtr name(const std::string& id, bool stands_alone) const {
    if (!renaming || renaming->count(id) == 0) return std::make_unique<Name>(id);
    const std::string& text = renaming->at(id);
    if (text == kDimInfinityText) {
      if (!stands_alone) throw std::runtime_error("'+inf' is reserved, and cannot stand inside a formula");
      return std::make_unique<Name>(text);
    }
    try {
      return Builder{nullptr, spells_max_as_xor, drops_no_ops}.build(text);
    } catch (const core::NotAFormula&) {
      return std::make_unique<Name>(stands_alone ? text : "(" + text + ")");
    }
  }

  NodePtr binary(NodePtr left, BinOpKind op, NodePtr right) const {
    if (drops_no_ops && op == BinOpKind::BitXor && AreSame(*left, *right)) return left;
    if (drops_no_ops && (op == BinOpKind::Add || op == BinOpKind::Mult)) {
      const int64_t neutral = op == BinOpKind::Add ? 0 : 1;
      if (IsConstant(right, neutral)) return left;
      if (IsConstant(left, neutral)) return right;
    }
    return std::make_unique<BinOp>(std::move(left), op, std::move(right));
  }

  NodePtr call(std::string func, std::vector<NodePtr> args) const {
    if (!spells_max_as_xor || (func != "Max" && func != "max") || args.empty()) {
      return std::make_unique<Call>(std::move(func), std::move(args));
    }
    NodePtr greatest;
    for (NodePtr& arg : args) {
      greatest = greatest ? binary(std::move(greatest), BinOpKind::BitXor, std::move(arg)) : std::move(arg);
    }
    return greatest;
  }

  const Renaming* renaming = nullptr;
  bool spells_max_as_xor = false;
  bool drops_no_ops = false;  // x^x, x+0 and x*1
};

std::string Rename(const std::string& expr, const Renaming& renaming, bool drops_no_ops) {
  if (expr == kDimInfinityText) return expr;
  const NodePtr tree = Builder{&renaming, /*spells_max_as_xor=*/true, drops_no_ops}.build(expr);
  const std::string text = unparse(*tree);
  // A dim that is called `inf` must not turn into the reserved text by its sign.
  return text == kDimInfinityText && dynamic_cast<const UnaryOp*>(tree.get()) ? text.substr(1) : text;
}

class Unparser {
 public:
  std::string run(const Node& root) {
    push(&root, Precedence::kMax);
    while (!pending_.empty()) {
      const Piece piece = pending_.back();
      pending_.pop_back();
      out_ += piece.text;
      if (piece.node) open(*piece.node, piece.loosest);
    }
    return std::move(out_);
  }

 private:
  // Some text, then perhaps a node, which is in brackets if it binds looser than `loosest`.
  struct Piece {
    std::string_view text;
    const Node* node = nullptr;
    Precedence loosest = Precedence::kMax;
  };

  void push(const Node* node, Precedence loosest, std::string_view before = {}) {
    if (!node) throw std::runtime_error("a node of the tree lacks an operand");
    pending_.push_back({before, node, loosest});
  }

  void bracket_if(bool needed) {
    if (!needed) return;
    out_ += '(';
    pending_.push_back({")"});
  }

  void open(const Node& node, Precedence loosest) {
    if (const auto* binary = dynamic_cast<const BinOp*>(&node)) {
      const auto [sign, level] = core::SyntaxOf(binary->op);
      const bool is_power = binary->op == BinOpKind::Pow;
      bracket_if(level < loosest);
      push(binary->right.get(), is_power ? Precedence::kSign : Above(level), sign);
      push(binary->left.get(), is_power ? Above(level) : level);
    } else if (const auto* name = dynamic_cast<const Name*>(&node)) {
      out_ += name->id;
    } else if (const auto* constant = dynamic_cast<const Constant*>(&node)) {
      bracket_if(constant->value < 0 && Precedence::kSign < loosest);
      out_ += std::to_string(constant->value);
    } else if (const auto* unary = dynamic_cast<const UnaryOp*>(&node)) {
      bracket_if(Precedence::kSign < loosest);
      push(unary->operand.get(), Precedence::kSign, unary->op == UnaryOpKind::USub ? "-" : "+");
    } else if (const auto* call = dynamic_cast<const Call*>(&node)) {
      out_ += call->func;
      bracket_if(true);
      for (size_t i = call->args.size(); i-- > 0;) push(call->args[i].get(), Precedence::kMax, i ? "," : "");
    } else {
      throw std::runtime_error("a node of the tree is of no known kind");
    }
  }

  std::vector<Piece> pending_;
  std::string out_;
};

}  // namespace

BinOp::~BinOp() { FreeChildren(*this); }
UnaryOp::~UnaryOp() { FreeChildren(*this); }
Call::~Call() { FreeChildren(*this); }

NodePtr parse(const std::string& expr) { return Builder().build(expr); }

std::string unparse(const Node& node) { return Unparser().run(node); }

std::string rename_expression(const std::string& expr, const Renaming& mapping) {
  return Rename(expr, mapping, /*drops_no_ops=*/false);
}

std::string rename_dynamic_expression(const std::string& expression, const Renaming& replacements) {
  try {
    return Rename(expression, replacements, /*drops_no_ops=*/true);
  } catch (const core::NotAFormula&) {
    return expression;
  }
}

}  // namespace onnx_light::onnx_optim::expressions
