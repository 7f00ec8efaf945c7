#include "rulegen/prove/lanes.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/ir/statement.h"
#include "core/rules/pattern.h"
#include "core/term/evaluate.h"
#include "core/term/traverse.h"
#include "rulegen/prove/obligation.h"

namespace pleat {
namespace {

bool is_vector(Term term) {
    return term.type().is_vector();
}

Term unknown_call(Context& context, std::string_view name, Elem elem, Terms arguments = {}) {
    return read(context.variable(fmt::format("{}'", name), Type(elem).array(arguments.size())),
                arguments);
}

// All operands are computed before any lane is stored. A vector variable gives a number, of which
// its lanes are a function.
Term as_loop(Term statement) {
    const auto is_vector_load = [](Term each) { return each.is(Op::Load) && is_vector(each); };
    const Store whole = Store::of(statement);
    if (!is_vector(whole.position) || std::ranges::any_of(post_order(statement), is_vector_load))
        return statement;
    Context& context = statement.context();
    const Term lane = context.variable("lane'");
    std::vector<std::pair<Term, Term>> computed;
    const auto named = [&](Term value) {
        computed.emplace_back(
            context.variable(fmt::format("operand'{}", computed.size()), value.type()), value);
        return computed.back().first;
    };
    const auto one_lane = [&](Term vector) {
        return lane_of(transform(plain(vector), is_vector,
                                 [&](Term each) {
                                     if (each.is(Op::Var)) {
                                         const Term number =
                                             named(context.variable(each.symbol(), Elem::Index));
                                         return broadcast(lane_of_number(number, lane, each.elem()),
                                                          each.type().lanes);
                                     }
                                     std::vector<Term> operands(each.operands().begin(),
                                                                each.operands().end());
                                     for (Term& operand : operands) {
                                         if (!is_vector(operand) && !is_constant_pattern(operand))
                                             operand = named(operand);
                                     }
                                     return with_operands(each, operands);
                                 }),
                       lane);
    };
    const Store single{whole.array, one_lane(whole.position), one_lane(whole.value),
                       one_lane(whole.predicate)};
    Term result = serial_loop(lane, {context.index(0), lane_count(context)}, single.term());
    for (const auto& [name, value] : computed) result = let(name, value, result);
    return result;
}

}  // namespace

Term has_lanes(Term term, Term lanes) {
    Term all = term.context().truth(true);
    for (const Op op : {Op::Ramp, Op::Broadcast}) {
        for (const Term each : find_all(term, op)) all = both(all, eq(plain(each.last()), lanes));
    }
    return all;
}

Term lane_count(Context& context) {
    return unknown_call(context, "the lanes", Elem::Index);
}

Term lane_of_number(Term number, Term lane, Elem elem) {
    return unknown_call(number.context(), "a lane", elem, std::array{number, lane});
}

RuleInstance with_lanes_counted(RuleInstance instance) {
    if (!instance.pattern.contains(bit(Op::Ramp) | bit(Op::Broadcast))) return instance;
    Context& context = instance.pattern.context();
    const Term lanes = lane_count(context);
    instance.replacement =
        if_then(both(has_lanes(instance.replacement, lanes), has_lanes(instance.guard, lanes)),
                instance.replacement, context.variable("other lanes'", Elem::Statement));
    instance.guard = both(instance.guard, both(both(2 <= lanes, lanes <= max_lanes),
                                               has_lanes(instance.pattern, lanes)));
    return instance;
}

bool is_vector_store(Term term) {
    return term.is(Op::Store) && is_vector(Store::of(term).position);
}

Term with_stores_as_loops(Term statement) {
    return transform(statement, Op::Store, as_loop);
}

bool is_unknown_call(Term term) {
    return term.is(Op::Read) && array_of(term).name().ends_with('\'');
}

}  // namespace pleat
