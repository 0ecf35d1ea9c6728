#include "pg/call/sought.hpp"

#include "pg/server.hpp"
#include "pg/value/text.hpp"

extern "C" {
#include <catalog/pg_operator_d.h>
#include <catalog/pg_type_d.h>
#include <nodes/makefuncs.h>
#include <nodes/nodeFuncs.h>
#include <nodes/pathnodes.h>
#include <nodes/supportnodes.h>
#include <optimizer/optimizer.h>
#include <utils/lsyscache.h>
}

namespace capstan::pg {
namespace {

// These run under a guard.
struct Search {
  PlannerInfo* planner;
  Node* column;

  [[nodiscard]] Const* in_equality(const OpExpr& comparison) const {
    if (comparison.opno != TextEqualOperator || !OidIsValid(comparison.inputcollid) ||
        !get_collation_isdeterministic(comparison.inputcollid))
      return nullptr;
    for (const int side : {0, 1}) {
      if (!equal(list_nth(comparison.args, side), column)) continue;
      Node* value = eval_const_expressions(planner, static_cast<Node*>(list_nth(comparison.args, 1 - side)));
      if (IsA(value, Const)) return castNode(Const, value);
    }
    return nullptr;
  }

  // Among the conditions that every row of the result meets.
  [[nodiscard]] Const* in(void* tree) const {
    auto* node = static_cast<Node*>(tree);
    check_stack_depth();
    if (node == nullptr) return nullptr;
    if (IsA(node, OpExpr)) return in_equality(*castNode(OpExpr, node));
    if (is_andclause(node)) return in(castNode(BoolExpr, node)->args);
    if (IsA(node, FromExpr)) return in_any({castNode(FromExpr, node)->quals, castNode(FromExpr, node)->fromlist});
    if (IsA(node, JoinExpr)) {
      const JoinExpr* join = castNode(JoinExpr, node);
      if (join->jointype == JOIN_INNER) return in_any({join->quals, join->larg, join->rarg});
      return join->jointype == JOIN_LEFT || join->jointype == JOIN_SEMI ? in(join->larg) : nullptr;
    }
    for (int i = 0; IsA(node, List) && i < list_length(castNode(List, node)); ++i) {
      if (Const* found = in(list_nth(castNode(List, node), i))) return found;
    }
    return nullptr;
  }

  [[nodiscard]] Const* in_any(std::initializer_list<void*> trees) const {
    for (void* tree : trees) {
      if (Const* found = in(tree)) return found;
    }
    return nullptr;
  }
};

}  // namespace

void replace_by_sought_value(Call& call) {
  auto* request = reinterpret_cast<SupportRequestSimplify*>(call.peek("request").datum);
  if (!IsA(request, SupportRequestSimplify)) return call.returns(Value{.is_null = false});
  const FuncExpr& function = *request->fcall;
  const Const* sought = guard([&] {
    const Search search{request->root, static_cast<Node*>(linitial(function.args))};
    const bool has_query = request->root != nullptr && request->root->parse != nullptr;
    return has_query && contain_var_clause(search.column) ? search.in(request->root->parse->jointree) : nullptr;
  });

  Value value;
  if (sought != nullptr && !sought->constisnull) {
    const Text text = Codec<Text>::decode(sought->constvalue);
    if (function.funcresulttype == TEXTOID) {
      value = to_value(text);
    } else if (is_unicode(text)) {
      value = to_value(PlaceKey::before(Lane::of(0, hash_name(text))).bytes().subspan(1));
    }
  }
  const Const* constant = guard([&] {
    return makeConst(function.funcresulttype, -1, function.funccollid, -1, value.datum, value.is_null, false);
  });
  call.returns(Value{.datum = PointerGetDatum(constant), .is_null = false});
}

}  // namespace capstan::pg
