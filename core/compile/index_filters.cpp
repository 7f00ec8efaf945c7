#include "core/compile/index_filters.h"

#include <algorithm>

#include "core/compile/index_ranges.h"

namespace pleat {
namespace {

// Few patterns reach further. What lies below is taken for new, which only holds a rule back.
constexpr int deepest_pattern = 8;
constexpr Wide modest_constant = Wide{1} << 48;

bool is_index(Term term) {
    return term.elem() == Elem::Index && !term.type().is_array();
}

TermSet top_of(Term root) {
    TermSet found{root};
    std::vector<Term> level{root};
    for (int depth = 0; depth < deepest_pattern; depth++) {
        std::vector<Term> next;
        for (const Term term : level) {
            std::ranges::copy_if(term.operands(), std::back_inserter(next),
                                 [&](Term each) { return found.insert(each).second; });
        }
        level = std::move(next);
    }
    return found;
}

std::vector<Term> new_terms(const TermSet& old, Term after) {
    return post_order(after, [&](Term each) { return !old.contains(each); });
}

Wide magnitude(int64_t value) {
    return Interval::point(value).magnitude();
}

}  // namespace

bool keeps_magnitudes(Term before, Term after) {
    if (!after.contains(bit(Op::Add) | bit(Op::Mul))) return true;
    const TermSet old = top_of(before);
    const auto was_as_large = [&](Term operand) {
        const Summand now = summand_of(operand);
        if (!now.atom && magnitude(now.coefficient) <= modest_constant) return true;
        return std::ranges::any_of(old, [&](const Term& sum) {
            return is_index_sum(sum) &&
                   std::ranges::any_of(list_operands(Op::Add, sum), [&](Term each) {
                       const Summand then = summand_of(each);
                       return then.atom == now.atom &&
                              magnitude(then.coefficient) >= magnitude(now.coefficient);
                   });
        });
    };
    // The root has the value that it had.
    for (const Term parent : new_terms(old, after)) {
        for (const Term& each : parent.operands()) {
            if (!is_index(each) || old.contains(each)) continue;
            if (each.is(Op::Mul) && !is_scaled(each)) return false;
            if (is_index_sum(each) && !is_index_sum(parent) &&
                !std::ranges::all_of(list_operands(Op::Add, each), was_as_large))
                return false;
        }
    }
    return true;
}

bool keeps_marks(Term before, Term after) {
    if (before.is(Op::IndexWide)) return false;
    return std::ranges::none_of(new_terms(top_of(before), after), [](Term each) {
        if (each.is(Op::Broadcast)) return is_index(each);
        if (!each.is(Op::Cast)) return std::ranges::any_of(each.operands(), is_index);
        return is_index(each) ? each.operand().elem() == Elem::U64
                              : is_index(each.operand()) && !is_modular(each);
    });
}

}  // namespace pleat
