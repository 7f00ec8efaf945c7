#include "rulegen/terminate/generalisation.h"

#include <algorithm>
#include <numeric>

#include "core/rules/pattern.h"

namespace pleat {

bool Generalisation::match(Term general, Term special) {
    if (general.type() != special.type()) return false;
    if (general.is(Op::Var)) {
        if (is_constant_pattern(general) && !is_constant_pattern(special)) return false;
        return values.try_emplace(general, special).first->second == special;
    }
    if (general.op() != special.op() || general.payload() != special.payload() ||
        general.arity() != special.arity())
        return false;
    if (general.is(Op::Mul) &&
        is_constant_pattern(general.right()) != is_constant_pattern(special.right()))
        return false;
    std::vector<size_t> order(general.arity());
    std::iota(order.begin(), order.end(), 0);
    do {
        const TermMap<Term> before = values;
        size_t matched = 0;
        while (matched < order.size() && match(general[matched], special[order[matched]]))
            matched++;
        if (matched == order.size()) return true;
        values = before;
    } while (commutes(general.op()) && order.size() <= 4 &&
             std::ranges::next_permutation(order).found);
    return false;
}

}  // namespace pleat
