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
Term as_loop(Term statement, Term lanes) {
    const auto is_vector_load = [](Term each) { return each.is(Op::Load) && is_vector(each); };
    const Store whole = Store::of(statement);
    if (!is_vector(whole.position) || std::ranges::any_of(post_order(statement), is_vector_load))
        return statement;
    Context& context = statement.context();
    const Term lane = context.variable("lane'");
    std::vector<std::pair<Term, Term>> computed;
    const auto named = [&](Term value) {
        computed.emplace_back(context.variable(fmt::format("operand'{}", computed.size()), value.type()), value);
        return computed.back().first;
    };
    const auto one_lane = [&](Term vector) {
        return lane_of(transform(plain(vector), is_vector, [&](Term each) {
            if (each.is(Op::Var)) {
                const Term number = named(context.variable(each.symbol(), Elem::Index));
                return broadcast(unknown_call(context, "a lane", each.elem(), std::array{number, lane}),
                                 each.type().lanes);
            }
            std::vector<Term> operands(each.operands().begin(), each.operands().end());
            for (Term& operand : operands) {
                if (!is_vector(operand) && !is_constant_pattern(operand)) operand = named(operand);
            }
            return with_operands(each, operands);
        }), lane);
    };
    const Store single{whole.array, one_lane(whole.position), one_lane(whole.value), one_lane(whole.predicate)};
    Term result = serial_loop(lane, {context.index(0), lanes}, single.term());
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

RuleInstance in_single_lanes(RuleInstance instance) {
    if (!instance.pattern.contains(bit(Op::Ramp) | bit(Op::Broadcast))) return instance;
    Context& context = instance.pattern.context();
    const Term lanes = unknown_call(context, "the lanes", Elem::Index);
    const Term lane = unknown_call(context, "the lane", Elem::Index);
    Term guard = both(both(is_below(lane, lanes), both(2 <= lanes, lanes <= max_lanes)),
                      has_lanes(instance.pattern, lanes));
    const Term keeps_lanes = both(has_lanes(instance.replacement, lanes), has_lanes(instance.guard, lanes));
    const bool is_expression = !is_statement(instance.pattern);
    for (const Term each : conjuncts(instance.guard)) {
        const Term claim = each.is(Op::Not) ? each.operand() : each;
        if (claim.is(Op::Pure) || claim.is(Op::Uses) ||
            std::ranges::none_of(post_order(each), is_vector)) {
            guard = both(guard, each);
        } else if (is_expression) {
            guard = both(guard, transform(each, nullptr, [&](Term part) {
                             return is_vector(part) ? lane_of(part, lane) : part;
                         }));
        }
    }
    instance.guard = guard;
    for (Term* side : {&instance.pattern, &instance.replacement}) {
        *side = is_expression ? lane_of(plain(*side), lane)
                              : transform(*side, Op::Store, [&](Term each) { return as_loop(each, lanes); });
    }
    // With other lanes than the pattern's, the replacement is something of which nothing is known.
    const Term other = is_expression ? unknown_call(context, "other lanes", instance.replacement.elem())
                                     : context.variable("other lanes'", Elem::Statement);
    instance.replacement = is_expression ? select(keeps_lanes, instance.replacement, other)
                                         : if_then(keeps_lanes, instance.replacement, other);
    return instance;
}

bool is_unknown_call(Term term) {
    return term.is(Op::Read) && array_of(term).name().ends_with('\'');
}

}  // namespace pleat
