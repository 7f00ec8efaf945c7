// Loop-invariant code motion: what every iteration computes alike is computed once, ahead of them.
#include "loop_passes.h"

namespace {

using pleat::Expr;

// Gathers the largest parts of an expression that neither the counter nor a store changes.
void find_invariants(ir::Editor& editor, const ir::Loop& loop, Expr value,
                     std::vector<Expr>& found) {
    const bool is_worth_a_name = (!value.operands().empty() || ir::reads_memory(value)) &&
                                 value.value_type().element != Expr::Element::Tuple;
    if (is_worth_a_name && !ir::uses(value, loop.variable)) {
        const ir::Stmt computation = ir::Let{editor.fresh("value", value.value_type()), value, {}};
        if (!editor.conflict(computation, loop)) return found.push_back(value);
        editor.remark(value.str() + " stays in " + name_of(loop) + ", which may change it");
    }
    for (const Expr operand : value.operands()) find_invariants(editor, loop, operand, found);
}

ir::Stmt hoist_from(ir::Editor& editor, const ir::Loop& loop) {
    if (ir::reads_memory(loop.range.begin) || ir::reads_memory(loop.range.end)) return loop;
    // Only from statements that every iteration runs, and that are outside the body's own scopes.
    std::vector<Expr> invariants;
    for (const ir::Stmt item : loop.body.items()) {
        if (const auto provide = item.as<ir::Provide>())
            find_invariants(editor, loop, provide->value, invariants);
        if (const auto let = item.as<ir::Let>())
            find_invariants(editor, loop, let->value, invariants);
    }
    if (invariants.empty()) return loop;

    ir::Stmt result = loop;
    for (const Expr value : invariants) {
        const Expr name = editor.fresh("invariant", value.value_type());
        const ir::Stmt rest = editor.map_expressions(
            result, [&](Expr each) { return each.same_as(value) ? name : each; });
        if (rest == result) continue;
        editor.remark(value.str() + " is hoisted out of " + name_of(loop));
        result = ir::Let{name, value, rest};
    }
    // A loop with no iterations reads nothing, so nor may what is hoisted out of it.
    const Expr runs = loop.range.begin < loop.range.end;
    return editor.known(runs) ? result : ir::If{runs, result};
}

}  // namespace

ir::Stmt hoist_invariants(ir::Editor& editor, ir::Stmt body) {
    return editor.bottom_up<ir::Loop>(
        body, [&](const ir::Loop& loop) { return hoist_from(editor, loop); });
}
