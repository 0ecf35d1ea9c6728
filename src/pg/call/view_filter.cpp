#include "pg/call/view_filter.hpp"

#include "pg/catalog/installation.hpp"
#include "pg/catalog/privileges.hpp"
#include "pg/server.hpp"

extern "C" {
#include <catalog/namespace.h>
#include <catalog/pg_collation.h>
#include <catalog/pg_operator.h>
#include <catalog/pg_type.h>
#include <nodes/makefuncs.h>
#include <nodes/pathnodes.h>
#include <nodes/supportnodes.h>
#include <optimizer/optimizer.h>
#include <parser/parsetree.h>
#include <utils/fmgroids.h>
#include <utils/lsyscache.h>
}

namespace capstan::pg {
namespace {

#if PG_VERSION_NUM >= 160000
using Permissions = RTEPermissionInfo;
List* permissions_of(const Query* query) { return query->rteperminfos; }
#else
using Permissions = RangeTblEntry;
List* permissions_of(const Query* query) { return query->rtable; }
#endif

// The planner then neither pushes a leaky condition into the relation, nor shows it the relation's statistics.
void protect(PlannerInfo* root, Index relation, void* condition) {
  RangeTblEntry* entry = rt_fetch(relation, root->parse->rtable);
  entry->securityQuals = lappend(entry->securityQuals, condition);
  if (entry->rtekind == RTE_SUBQUERY) entry->security_barrier = true;
  root->qual_security_level = std::max<Index>(root->qual_security_level, list_length(entry->securityQuals));
  // The branches of a UNION ALL get the condition itself from their parent.
  for (int i = 0; i < list_length(root->append_rel_list); ++i) {
    const auto* branch = static_cast<const AppendRelInfo*>(list_nth(root->append_rel_list, i));
    if (branch->parent_relid == relation) protect(root, branch->child_relid, makeBoolConst(true, false));
  }
}

ScalarArrayOpExpr* like_any(Node* text, Datum patterns) {
  auto* test = makeNode(ScalarArrayOpExpr);
  test->opno = OID_TEXT_LIKE_OP;
  test->opfuncid = F_TEXTLIKE;
  test->useOr = true;
  test->inputcollid = C_COLLATION_OID;
  test->args = lappend(lappend(NIL, copyObjectImpl(text)),
                       makeConst(TEXTARRAYOID, -1, C_COLLATION_OID, -1, patterns, false, false));
  test->location = -1;
  return test;
}

}  // namespace

std::optional<ViewFilter> ViewFilter::requested_by(const Call& call) {
  auto* request = reinterpret_cast<Node*>(call.peek("request").datum);
  if (!IsA(request, SupportRequestSimplify)) return std::nullopt;
  auto* simplify = reinterpret_cast<SupportRequestSimplify*>(request);
  if (simplify->root == nullptr || simplify->root->parse == nullptr) return std::nullopt;
  return ViewFilter(simplify);
}

ViewFilter::ViewFilter(SupportRequestSimplify* request) : request_(request) {
  const auto* name = static_cast<const Const*>(list_nth(request->fcall->args, 0));
  if (!IsA(name, Const) || name->constisnull) throw_mismatch("A view's filter does not name the view.");
  view_name_ = Codec<Text>::decode(name->constvalue);
  const std::string terminated(view_name_);
  view_ = guard([&] { return get_relname_relid(terminated.c_str(), get_namespace_oid("capstan", false)); });
}

Vector<uint32_t> ViewFilter::readers() const {
  Vector<uint32_t> roles;
  for (const PlannerInfo* level = request_->root; level != nullptr && roles.empty(); level = level->parent_root) {
    const List* all = permissions_of(level->parse);
    for (int i = 0; i < list_length(all); ++i) {
      const auto* checked = static_cast<const Permissions*>(list_nth(all, i));
      if (checked->relid != view_ || checked->requiredPerms == 0) continue;
      const Oid role = checked->checkAsUser == InvalidOid ? GetUserId() : checked->checkAsUser;
      if (std::ranges::count(roles, role) == 0) roles.push_back(role);
    }
  }
  if (roles.empty()) throw_mismatch(concat("The filter of the view ", view_name_, " is used outside it."));
  return roles;
}

void ViewFilter::restrict_to(const Vector<Text>& patterns) {
  PlannerInfo* root = request_->root;
  auto* queue = static_cast<Node*>(list_nth(request_->fcall->args, 1));
  int relation = 0;
  if (!guard([&] { return bms_get_singleton_member(pull_varnos(root, queue), &relation); }))
    throw_mismatch(concat("The filter of the view ", view_name_, " is not about one relation."));
  const Datum array = to_value(patterns).datum;
  guard([&] { protect(root, relation, like_any(queue, array)); });
}

void ViewFilter::depend_on(uint32_t relation) {
  PlannerGlobal* plan = request_->root->glob;
  guard([&] { plan->relationOids = lappend_oid(plan->relationOids, relation); });
}

void ViewFilter::finish(Call& call) {
  request_->root->glob->dependsOnRole = true;
  replan_when_roles_change();
  call.returns(Value{.datum = guard([] { return PointerGetDatum(makeBoolConst(true, false)); }), .is_null = false});
}

}  // namespace capstan::pg
