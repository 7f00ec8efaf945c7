// Loop fusion: two adjacent loops over the same range become one.
#include "loop_passes.h"

namespace {

using pleat::Expr;

// After fusion, iteration `early` of the second loop runs ahead of every later iteration of the
// first. That is legal if no such pair conflicts.
bool may_fuse(ir::Editor& editor, const ir::Loop& first, const ir::Loop& second) {
    const Expr early = editor.fresh("early"), late = editor.fresh("late");
    const pleat::Reasoner::Scope scope(editor.reasoner());
    editor.reasoner().assume(takes(first, early) && takes(first, late) && early < late);
    return !editor.conflict(ir::substitute(first.body, first.variable, late),
                            ir::substitute(second.body, second.variable, early));
}

std::optional<ir::Loop> fused(ir::Editor& editor, ir::Stmt a, ir::Stmt b) {
    std::optional<ir::Loop> first = a.as<ir::Loop>(), second = b.as<ir::Loop>();
    if (!first || !second || !is_plain(*first) || !is_plain(*second)) return {};
    const Expr is_same_range =
        first->range.begin == second->range.begin && first->range.end == second->range.end;
    if (editor.reasoner().prove(is_same_range).truth != pleat::Reasoner::Truth::Yes) return {};

    const std::string both = name_of(*first) + " and " + name_of(*second);
    if (!may_fuse(editor, *first, *second)) {
        editor.remark(both + " stay apart: the second depends on a later iteration of the first");
        return {};
    }
    editor.remark(both + " are fused");
    // A new name, since either body may bind the other loop's.
    const Expr counter = editor.fresh(first->variable.name());
    return ir::Loop{counter, first->range,
                    ir::Block{{ir::substitute(first->body, first->variable, counter),
                               ir::substitute(second->body, second->variable, counter)}}};
}

}  // namespace

ir::Stmt fuse_loops(ir::Editor& editor, ir::Stmt body) {
    // Outer loops first, since fusing them puts their inner loops side by side.
    return editor.top_down<ir::Block>(body, [&](const ir::Block& block) {
        std::vector<ir::Stmt> kept;
        for (const ir::Stmt next : block.statements) {
            const auto loop = kept.empty() ? std::nullopt : fused(editor, kept.back(), next);
            if (loop) kept.pop_back();
            kept.push_back(loop ? *loop : next);
        }
        return ir::Block{kept};
    });
}
