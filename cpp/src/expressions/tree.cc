// Builds, prints, renames and frees syntax trees. A long chain makes a deep tree, so nothing recurses.

#include <iterator>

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

// `make_name` and `make_call` give the nodes for those two kinds of step.
template <class MakeName, class MakeCall>
NodePtr Build(std::string_view text, MakeName make_name, MakeCall make_call) {
  std::vector<NodePtr> stack;
  for (const Instruction& step : core::ParseInstructions(text)) {
    if (step.kind == Instruction::kNumber) {
      stack.push_back(std::make_unique<Constant>(step.number));
    } else if (step.kind == Instruction::kName) {
      stack.push_back(make_name(std::string(step.name)));
    } else if (step.kind == Instruction::kUnary) {
      stack.push_back(std::make_unique<UnaryOp>(step.unary(), Pop(stack)));
    } else if (step.kind == Instruction::kBinary) {
      NodePtr right = Pop(stack);
      stack.push_back(std::make_unique<BinOp>(Pop(stack), step.binary(), std::move(right)));
    } else {
      const auto first = stack.end() - step.number;
      std::vector<NodePtr> args(std::make_move_iterator(first), std::make_move_iterator(stack.end()));
      stack.erase(first, stack.end());
      stack.push_back(make_call(std::string(step.name), std::move(args)));
    }
  }
  return Pop(stack);
}

NodePtr MakeName(std::string id) { return std::make_unique<Name>(std::move(id)); }

NodePtr MakeCall(std::string func, std::vector<NodePtr> args) {
  return std::make_unique<Call>(std::move(func), std::move(args));
}

NodePtr MakeCallOrMax(std::string func, std::vector<NodePtr> args) {
  if ((func != "Max" && func != "max") || args.empty()) return MakeCall(std::move(func), std::move(args));
  NodePtr greatest;
  for (NodePtr& arg : args) {
    greatest = greatest ? std::make_unique<BinOp>(std::move(greatest), BinOpKind::BitXor, std::move(arg))
                        : std::move(arg);
  }
  return greatest;
}

// A new name may be a formula, which must keep its own brackets, or a label, which gets some.
NodePtr MakeReplacement(const std::string& text, bool stands_alone) {
  try {
    return Build(text, MakeName, MakeCallOrMax);
  } catch (const core::NotAFormula&) {
    return MakeName(stands_alone ? text : "(" + text + ")");
  }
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

NodePtr parse(const std::string& expr) { return Build(expr, MakeName, MakeCall); }

std::string unparse(const Node& node) { return Unparser().run(node); }

std::string rename_expression(const std::string& expr, const Renaming& mapping) {
  const auto rename = [&](const std::string& id) {
    const auto found = mapping.find(id);
    return found == mapping.end() ? MakeName(id) : MakeReplacement(found->second, id == expr);
  };
  return unparse(*Build(expr, rename, MakeCallOrMax));
}

}  // namespace onnx_light::onnx_optim::expressions
