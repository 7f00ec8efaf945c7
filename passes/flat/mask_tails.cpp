// Where the machine masks accesses for free, the short last group of a vectorised loop is one
// vector with some lanes off, and not a scalar loop.
#include <algorithm>

#include "core/reason/walk.h"
#include "passes/flat/marks.h"
#include "passes/flat/maskable.h"
#include "passes/flat/steady_state.h"
#include "passes/passes.h"

namespace pleat {
namespace {

constexpr int64_t most_accumulators = 24;

// What all lanes read alike needs no mask, since one of them is on.
Term masked(const Loop& loop) {
    const Term is_on = loop.variable < loop.range.end;
    const Term body = transform(loop.body, nullptr, [&](Term node) {
        const bool is_access = node.is(Op::Load) || node.is(Op::Store);
        return is_access && uses(node, loop.variable)
                   ? with_operand(node, node.arity() - 1, both(node.last(), is_on))
                   : node;
    });
    const Range whole{loop.range.begin, loop.range.begin + loop.copies()};
    return if_then(loop.range.begin < loop.range.end,
                   Loop{loop.variable, whole, loop.attributes, body}.term());
}

class TailMasker {
public:
    explicit TailMasker(Compilation& compilation) : compilation_(compilation) {
        for (const Term each : find_all(compilation.pipeline.body, Op::Allocate)) {
            if (find_attribute(attributes_of(each), Attribute::Stack))
                on_stack_.insert(array_of(each));
        }
    }

    Term visit(Term statement) {
        const Loop loop = Loop::of(statement);
        if (loop.has(Attribute::Vectorized)) return with_masked_tail(loop);
        if (const Term accumulating = with_ragged_tile_unrolled(loop)) return accumulating;
        return compilation_.rewrite_inside(statement, Op::For,
                                           [&](Term each) { return visit(each); });
    }

private:
    bool can_be_masked(const Loop& loop) {
        const Term extent = loop.range.extent();
        return loop.copies() >= fewest_masked_lanes && !extent.reads_memory() &&
               has_maskable_body(compilation_, loop) && compilation_.known(extent <= loop.copies());
    }

    Term with_masked_tail(const Loop& loop) {
        const int64_t lanes = loop.copies();
        if (constant_extent(loop.range) || compilation_.known(lanes <= loop.range.extent()) ||
            !can_be_masked(loop))
            return loop.term();
        if (compilation_.known(loop.range.extent() < lanes)) return masked(loop);
        Loop full = loop;
        full.range.end = loop.range.begin + lanes;
        return if_then(eq(loop.range.end, full.range.end), full.term(), masked(loop));
    }

    // A tile that a long loop accumulates into stays in registers only if it is unrolled, even
    // where it is ragged. Null for any other loop.
    Term with_ragged_tile_unrolled(const Loop& loop) {
        const auto is_accumulator = [&](Term store) {
            return on_stack_.contains(array_of(store)) &&
                   !uses(Store::of(store).position, loop.variable);
        };
        const auto is_ragged = [](Term each) { return !!Loop::of(each).has(Attribute::Tail); };
        if (loop.attributes.arity() > 0 || !loop.body.is(Op::For) ||
            std::ranges::none_of(find_all(loop.body, Op::For), is_ragged) ||
            !std::ranges::all_of(find_all(loop.body, Op::Store), is_accumulator))
            return {};
        const FactScope scope(compilation_.facts());
        enter_body(compilation_.facts(), loop.term());
        const Term tile = unrolled_tile(loop.body, most_accumulators);
        return tile ? with_body(loop.term(), tile) : Term();
    }

    Term unrolled_tile(Term statement, int64_t most_copies) {
        if (!statement.is(Op::For)) return {};
        const Loop loop = Loop::of(statement);
        if (loop.has(Attribute::Vectorized)) return can_be_masked(loop) ? masked(loop) : Term();
        const int64_t copies =
            compilation_.oracle.upper_bound(loop.range.extent(), Tier::Facts).value_or(0);
        if (!(loop.has(Attribute::Tail) || loop.has(Attribute::Unrolled)) ||
            loop.range.extent().reads_memory() || copies < 1 || copies > most_copies)
            return {};
        const FactScope scope(compilation_.facts());
        enter_body(compilation_.facts(), statement);
        const Term inner = unrolled_tile(loop.body, most_copies / copies);
        if (!inner) return {};
        return marked(serial_loop(loop.variable, {loop.range.begin, loop.range.begin + copies},
                                  if_then(loop.variable < loop.range.end, inner)),
                      Attribute::Unrolled, copies);
    }

    Compilation& compilation_;
    TermSet on_stack_;
};

}  // namespace

void mask_tails(Compilation& compilation) {
    if (!compilation.target.has_masks) return;
    TailMasker masker(compilation);
    compilation.pipeline.body = compilation.rewrite(compilation.pipeline.body, Op::For,
                                                    [&](Term loop) { return masker.visit(loop); });
}

}  // namespace pleat
