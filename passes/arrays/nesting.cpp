#include "passes/arrays/nesting.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/compile/index_ranges.h"
#include "core/reason/bounds.h"

namespace pleat {

Term Nesting::inside(Term item, const std::function<Body(Body)>& change) {
    const auto changed = [&](Term term) {
        Body body = Body::of(term);
        note(body.items);
        return change(std::move(body)).term(term.context());
    };
    if (const auto branch = bound_to<Branch>(item))
        return with_value(
            item, with_operands(value_of(item), std::array{branch->condition, changed(branch->then),
                                                           changed(branch->otherwise)}));
    if (!binds_result_of(item, Op::Sweep) && !binds_result_of(item, Op::Repeat) &&
        !binds_result_of(item, Op::Accumulate))
        return item;
    const Term value = value_of(item);
    const Term function = function_of(value);
    const Terms parameters = Lambda::of(function).parameters;
    const size_t outer = counters_.size();
    if (const std::optional<Range> range = counted_range(value))
        counters_.push_back({parameters.front(), *range});
    varying_.insert(parameters.begin(), parameters.end());
    const Term body = changed(body_of(function));
    counters_.resize(outer);
    return with_value(item, with_function(value, with_body(function, body)));
}

void Nesting::note(Terms items) {
    for (const Term item : counters_.empty() ? Terms() : items)
        varying_.insert(binders_of(item).begin(), binders_of(item).end());
}

bool Nesting::is_checked(Term claim, Terms items) {
    const FactScope scope(compilation_.facts());
    const auto assume = [&](Term fact) {
        compilation_.facts().assume(compilation_.simplify(fact));
    };
    for (const auto& [variable, range] : counters_) assume(range.holds(variable));
    for (const Term item : items) {
        if (const auto check = Check::match(item)) assume(check->condition);
    }
    return compilation_.known(claim);
}

bool Nesting::fits(Term index) {
    IndexRanges ranges(compilation_.facts());
    ranges.assume(size_limits(compilation_));
    for (const auto& [variable, range] : counters_)
        ranges.enter(Loop::of(serial_loop(variable, range, nothing(index.context()))));
    return std::ranges::all_of(post_order(expand_declared(index)),
                               [&](Term each) { return !may_overflow(each) || ranges.fits(each); });
}

bool Nesting::is_injective(Terms coordinates) {
    Context& context = compilation_.context();
    const auto varying_in = [&](Term term) {
        std::vector<Term> variables = find_all(term, Op::Var);
        std::erase_if(variables, [&](Term each) { return !varying_.contains(each); });
        return variables;
    };
    const auto is_plain = [&](const Counter& counter) {
        return std::ranges::any_of(coordinates, [&](Term each) {
            const std::optional<Linear> linear = linear_in(each, counter.variable);
            return linear && linear->coefficient != 0 && varying_in(linear->rest).empty();
        });
    };
    if (std::ranges::all_of(counters_, is_plain)) return true;
    const Term point = list(context, coordinates);
    const auto is_counter = [&](Term each) {
        return std::ranges::count(counters_, each, &Counter::variable) > 0;
    };
    const std::vector<Term> used = varying_in(point);
    if (used.size() != counters_.size() || !std::ranges::all_of(used, is_counter)) return false;

    Term in_range = context.truth(true);
    for (const auto& [variable, range] : counters_)
        in_range = both(in_range, range.holds(variable));
    TermMap<Term> others;
    for (const Term each : varying_in(in_range))
        others[each] = context.variable(fmt::format("{}'", each.name()), each.type());
    Term meet = both(in_range, substitute(in_range, others));
    for (const Term each : coordinates) meet = both(meet, eq(each, substitute(each, others)));
    Term are_one = context.truth(true);
    for (const Counter& each : counters_)
        are_one = both(are_one, eq(each.variable, others.at(each.variable)));
    return static_cast<bool>(compilation_.oracle.prove(implies(meet, are_one)));
}

}  // namespace pleat
