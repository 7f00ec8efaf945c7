#include "passes/arrays/sweep_strategy.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/compile/index_ranges.h"
#include "core/reason/bounds.h"
#include "passes/arrays/elements.h"

namespace pleat {
namespace {

constexpr int64_t work_of_library_call = 40;
constexpr int64_t work_per_partial_row = 1 << 14;
constexpr int64_t guessed_width = 16;
constexpr int vector_bytes = 64;

std::vector<Term> overflowing_in(const SweepFold& fold) {
    std::vector<Term> nodes = post_order(expand_declared(body_of(fold.function())));
    std::erase_if(nodes, std::not_fn(may_overflow));
    return nodes;
}

// The sum of a chunk is the difference of two running sums, so it overflows only if they are near
// the limit. A product has no such bound: an earlier factor may be 0.
bool multiplies_indices(const SweepFold& fold) {
    return std::ranges::count(overflowing_in(fold), Op::Mul, &Term::op) > 0;
}

}  // namespace

std::optional<std::vector<Term>> SweepStrategy::before_scans(const std::vector<Term>& items) {
    std::vector<Term> kept;
    TermSet later;
    bool is_guarded = false;
    for (const Term item : items) {
        const bool waits =
            is_guarded ||
            (!later.empty() && std::ranges::any_of(find_all(item, Op::Var), [&](Term each) {
                return later.contains(each);
            }));
        const bool is_scan = binds_result_of(item, Op::Running);
        if (waits && is_scan) return std::nullopt;
        is_guarded |= waits && item.is(Op::Check);
        if (!waits && !is_scan) kept.push_back(item);
        for (const Term binder : waits || is_scan ? binders_of(item) : Terms())
            later.insert(variable_of(binder));
    }
    return kept;
}

bool SweepStrategy::is_one_to_one(Term index) const {
    const std::optional<Linear> linear = linear_in(index, sweep_.index);
    return linear && linear->coefficient != 0 && std::ranges::none_of(sweep_.items, [&](Term item) {
               return std::ranges::any_of(
                   binders_of(item), [&](Term each) { return uses(index, variable_of(each)); });
           });
}

bool SweepStrategy::is_costly() const {
    return std::ranges::any_of(post_order(body_of(function_of(value_of(item_)))), [](Term each) {
        return is_transcendental(each.op()) || counted_range(each).has_value();
    });
}

std::string_view SweepStrategy::need_for_order(const SweepLoops& loops) {
    const bool overwrites = std::ranges::any_of(find_all(item_, Op::PutInto), [&](Term each) {
        return std::ranges::count(accumulators_, array_of(each)) > 0;
    });
    if (overwrites || (std::ranges::any_of(loops.writes, &SweepWrite::may_collide) && !is_costly()))
        return "the last write to an index must win";
    if (!accumulators_.empty() && std::ranges::any_of(loops.folds, &SweepFold::is_scan))
        return "it both scans and adds into an accumulator";
    if (std::ranges::count(accumulators_, Elem::Index, &Term::elem) > 0)
        return "a sum of indices could overflow in another order";
    if (std::ranges::any_of(loops.folds, multiplies_indices))
        return "a product of indices could overflow in another grouping";
    if (std::ranges::any_of(loops.folds, has_effect, &SweepFold::term))
        return "its operator writes to an accumulator";
    if (!before_scans(loops.items)) return "one of its scans needs another";
    const bool can_restart = std::ranges::all_of(loops.folds, [&](const SweepFold& each) {
        return (each.term.is(Op::Binned) ? can_pad : can_start_again)(compilation_, each.term);
    });
    return can_restart ? "" : "its first value is not known to be neutral";
}

bool SweepStrategy::can_be_split(const SweepLoops& loops) {
    const std::string_view reason = need_for_order(loops);
    if (!reason.empty())
        compilation_.remark(subject_of(item_), fmt::format("{} is computed on one thread: {}",
                                                           lowerer_.labels.of_item(item_), reason));
    return reason.empty();
}

Term SweepStrategy::least_chunk(const SweepLoops& loops) const {
    int64_t work = 0;
    TermSet inner;
    TermMap<Values> nests;
    for (const Term each : post_order(function_of(value_of(item_)))) {
        work += is_transcendental(each.op())
                    ? work_of_library_call
                    : (is_lanewise(each.op()) || each.is(Op::Read) ? 2 : 0);
        for (const Term binder : names_made_by(each)) inner.insert(binder);
        Values deepest;
        for (const Term operand : each.operands()) {
            if (nests.contains(operand) && nests.at(operand).size() > deepest.size())
                deepest = nests.at(operand);
        }
        if (const std::optional<Range> range = counted_range(each))
            deepest.push_back(each.is(Op::Sweep) ? range->end : range->extent());
        if (!deepest.empty()) nests[each] = deepest;
    }
    const int64_t chunk_work = compilation_.pipeline.chunk_work;
    Term least = context_.index(chunk_work / (work + 8));
    for (const Term count : nests[function_of(value_of(item_))]) {
        const bool varies = std::ranges::any_of(find_all(count, Op::Var),
                                                [&](Term each) { return inner.contains(each); });
        least = varies ? least / guessed_width : least / max(lowerer_.lowered(count), 1);
    }
    const int64_t rows = 1 + chunk_work / work_per_partial_row;
    for (const SweepFold& fold : loops.folds) {
        if (fold.term.is(Op::Binned)) least = max(least, lowerer_.lowered(fold.bins()) * rows);
        if (std::ranges::any_of(fold.neutral(), rank_of)) least = max(least, rows);
    }
    for (const Term accumulator : accumulators_) {
        const Shape shape = lowerer_.lowered(shape_of(accumulator));
        least = max(least, std::accumulate(shape.begin(), shape.end(), context_.index(rows),
                                           std::multiplies()));
    }
    return compilation_.simplify(least);
}

bool SweepStrategy::could_overflow_in_lanes(const SweepFold& fold) {
    const auto may_cancel = [&](Term value) {
        return value.type() == Elem::Index && !compilation_.known(0 <= value);
    };
    return multiplies_indices(fold) ||
           (!overflowing_in(fold).empty() && std::ranges::any_of(fold.values(), may_cancel));
}

int SweepStrategy::lanes_for(const SweepLoops& loops) {
    TermSet read_here;
    int widest = 1;
    for (const Term item : loops.items) {
        // A stage's region is read off the loops, and the arithmetic of lanes would blur it.
        if (!binds_result_of(item, Op::Read) || lowerer_.stages.contains(array_read_by(item)))
            return 0;
        const Terms coordinates = coordinates_of(value_of(item));
        for (size_t d = 0; d < coordinates.size(); d++) {
            const Term rest = d + 1 == coordinates.size() && uses(coordinates[d], sweep_.index)
                                  ? compilation_.simplify(coordinates[d] - sweep_.index)
                                  : coordinates[d];
            if (std::ranges::any_of(find_all(rest, Op::Var), [&](Term each) {
                    return each == sweep_.index || read_here.contains(each);
                }))
                return 0;
        }
        read_here.insert(subject_of(item));
    }
    for (const SweepWrite& write : loops.writes) {
        if (!write.is_mapped || rank_of(write.value) > 0) return 0;
    }
    for (const SweepFold& fold : loops.folds) {
        if (!fold.term.is(Op::Total) || !is_commutative(compilation_, fold.term) ||
            !can_start_again(compilation_, fold.term) || could_overflow_in_lanes(fold))
            return 0;
    }
    for (const Term each : post_order(function_of(value_of(item_)), [](Term part) {
             return !part.is(Op::Read) && !part.is(Op::List);
         })) {
        if (scalars.has(each.elem()) && !each.is(Op::Const))
            widest = std::max(widest, byte_width(each.elem()));
        if (is_transcendental(each.op())) widest = 8;
    }
    for (const SweepWrite& write : loops.writes)
        widest = std::max(widest, byte_width(write.value.elem()));
    for (const Term each : read_here) widest = std::max(widest, byte_width(each.elem()));
    return std::min(vector_bytes / widest, 32);
}

}  // namespace pleat
