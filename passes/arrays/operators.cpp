#include "passes/arrays/operators.h"

#include <algorithm>

namespace pleat {
namespace {

// The operator's results for these arguments, if it is plain arithmetic.
std::optional<Values> results_for(Compilation& compilation, Term fold, Terms left, Terms right) {
    const Function function = Function::of(Reduction::of(fold).function);
    if (!function.body.items.empty() || std::ranges::any_of(function.parameters, rank_of))
        return std::nullopt;
    TermMap<Term> arguments;
    for (size_t i = 0; i < left.size(); i++)
        arguments.insert(
            {{function.parameters[i], left[i]}, {function.parameters[left.size() + i], right[i]}});
    Values results = function.body.results;
    for (Term& each : results) each = compilation.simplify(substitute(each, arguments));
    return results;
}

// The operator's parameters for the value so far, and for the next.
std::pair<Terms, Terms> halves_of(Term fold) {
    const Terms all = Lambda::of(Reduction::of(fold).function).parameters;
    return {all.first(all.size() / 2), all.last(all.size() / 2)};
}

}  // namespace

bool can_start_again(Compilation& compilation, Term fold) {
    if (has_effect(fold)) return false;
    const Terms neutral = Reduction::of(fold).neutral;
    const std::optional<Values> twice = results_for(compilation, fold, neutral, neutral);
    return !twice || std::ranges::equal(*twice, neutral);
}

bool can_pad(Compilation& compilation, Term fold) {
    const Terms so_far = halves_of(fold).first;
    const std::optional<Values> padded =
        results_for(compilation, fold, so_far, Reduction::of(fold).neutral);
    return can_start_again(compilation, fold) &&
           (!padded || std::ranges::equal(*padded, so_far) || is_commutative(compilation, fold));
}

bool is_commutative(Compilation& compilation, Term fold) {
    const auto [a, b] = halves_of(fold);
    const std::optional<Values> forward = results_for(compilation, fold, a, b);
    return forward && forward == results_for(compilation, fold, b, a);
}

Values counting(Term condition) {
    Context& context = condition.context();
    const Term a = context.fresh("a", Elem::I64);
    const Term b = context.fresh("b", Elem::I64);
    return {Function{{a, b}, {{}, {a + b}}}.term(context), list(context, std::array{like(a, 0)}),
            list(context, std::array{cast(Elem::I64, condition)})};
}

}  // namespace pleat
