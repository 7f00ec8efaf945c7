// Loop interchange: of two perfectly nested loops, the one that steps along rows goes inside.
#include "loop_passes.h"

namespace {

using pleat::Expr;

// How many of the body's accesses move along their last dimension with the loop.
int unit_strides(ir::Editor& editor, const ir::Loop& loop, ir::Stmt body) {
    int count = 0;
    for (const ir::MemoryAccess& access : editor.accesses(body)) {
        if (!access.coordinates.empty() && ir::uses(access.coordinates.back(), loop.variable))
            count++;
    }
    return count;
}

// Two iterations change places exactly if one is earlier in the outer loop and later in the inner:
// the direction vector (<, >). No such pair may conflict.
bool may_interchange(ir::Editor& editor, const ir::Loop& outer, const ir::Loop& inner) {
    const Expr i1 = editor.fresh("i"), j1 = editor.fresh("j");
    const Expr i2 = editor.fresh("i"), j2 = editor.fresh("j");
    const auto iteration = [&](Expr i, Expr j) {
        editor.reasoner().assume(takes(outer, i) && takes(inner, j));
        return ir::substitute(ir::substitute(inner.body, outer.variable, i), inner.variable, j);
    };
    const pleat::Reasoner::Scope scope(editor.reasoner());
    editor.reasoner().assume(i1 < i2 && j1 > j2);
    return !editor.conflict(iteration(i1, j1), iteration(i2, j2));
}

}  // namespace

ir::Stmt interchange_loops(ir::Editor& editor, ir::Stmt body) {
    return editor.bottom_up<ir::Loop>(body, [&](const ir::Loop& outer) -> ir::Stmt {
        const std::optional<ir::Loop> inner = outer.body.as<ir::Loop>();
        if (!inner || !is_plain(outer) || !is_plain(*inner)) return outer;
        const bool is_rectangle = !ir::uses(inner->range.begin, outer.variable) &&
                                  !ir::uses(inner->range.end, outer.variable);
        if (!is_rectangle ||
            unit_strides(editor, outer, inner->body) <= unit_strides(editor, *inner, inner->body))
            return outer;

        const std::string both = name_of(outer) + " and " + name_of(*inner);
        if (!may_interchange(editor, outer, *inner)) {
            editor.remark(both + " keep their order: a dependence would be reversed");
            return outer;
        }
        editor.remark(both + " are interchanged");
        return ir::Loop{inner->variable, inner->range,
                        ir::Loop{outer.variable, outer.range, inner->body}};
    });
}
