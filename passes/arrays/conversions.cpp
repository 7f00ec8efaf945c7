#include "passes/arrays/conversions.h"

#include <algorithm>

#include "core/compile/index_ranges.h"
#include "core/compile/steps.h"
#include "passes/arrays/elements.h"

namespace pleat {
namespace {

constexpr size_t most_speculated = 64;

// An operation has any number of arrays and results, of any types. The rules only move elements, so
// they are handed one variable for each group of operands, as if its members were zipped.
class Zipped {
public:
    explicit Zipped(Term operation) : context_(operation.context()) {
        Values operands;
        Unpacker unpacker(operation, operation.op());
        for (const OperandInfo& field : info(operation.op()).named) {
            if (field.name.empty()) break;
            const Terms taken = unpacker.take(field.packing);
            const bool is_list = field.packing == Packing::List;
            const Type element =
                operation.is(Op::Filter) && operands.empty() ? Elem::Bool : Elem::Index;
            const Term group =
                context_.variable("%" + std::string(field.name),
                                  field.sort == Sort::Array ? element.array(1) : element);
            members_[group] = values_of(is_list ? taken.front().operands() : taken);
            operands.push_back(is_list ? list(context_, std::array{group}) : group);
        }
        operation_ = array_op(operation.op(), operands);
    }

    Term operation() const { return operation_; }

    Term unzipped(const SweepOp& sweep) {
        const Function zipped = Function::of(sweep.function);
        const Term index = context_.fresh("i");
        members_[zipped.parameters.front()] = {index};
        for (const Term scan : zipped.body.items) add_scan(Bind::of(scan));
        step_.results = members(zipped.body.results);
        return SweepOp{Function{{index}, step_}.term(context_), members(sweep.width).front()}
            .term();
    }

private:
    Values members(Terms groups) {
        Values all;
        for (const Term each : groups) std::ranges::copy(members(each), std::back_inserter(all));
        return all;
    }

    Values members(Term group) {
        if (members_.contains(group)) return members_.at(group);
        const auto for_each_of = [&](Term operand, const auto& make) {
            Values all = members(operand);
            std::ranges::transform(all, all.begin(), make);
            return all;
        };
        switch (group.op()) {
        case Op::Length: return {length_of(members(Length::of(group).array).front())};
        case Op::At: {
            const Term index = members(At::of(group).index).front();
            return for_each_of(At::of(group).array,
                               [&](Term each) { return place_at(each, index); });
        }
        case Op::Each:
            return for_each_of(Each::of(group).value, [](Term each) { return Each{each}.term(); });
        case Op::Apply: return inlined(Apply::of(group));
        case Op::List: return {list(context_, members(group.operands()))};
        default: return {array_op(group.op(), members(group.operands()))};
        }
    }

    // From here on, the argument goes by the names of the parameters.
    Values inlined(const Apply& call) {
        const auto [parameters, body] = Function::of(members(call.function).front());
        const Values arguments = members(call.arguments);
        for (size_t i = 0; i < arguments.size(); i++)
            step_.items.push_back(binding(parameters[i], arguments[i]));
        std::ranges::copy(body.items, std::back_inserter(step_.items));
        members_[call.arguments.front()] = parameters;
        return body.results;
    }

    void add_scan(const Bind& zipped) {
        const Term scan = members(zipped.value).front();
        const Values prefixes =
            binders_for(scan, [&](size_t, Type type) { return context_.fresh("prefix", type); });
        step_.items.push_back(binding(prefixes, scan));
        members_[zipped.binders.front()] = prefixes;
    }

    Context& context_;
    Term operation_;
    TermMap<Values> members_;
    Body step_;
};

}  // namespace

Term as_sweep(Term operation) {
    Zipped zipped(operation);
    return zipped.unzipped(
        SweepOp::of(rewritten_once(step_rules("combine.sweeps"), zipped.operation())));
}

std::optional<Values> as_selects(Term condition, const Body& then, const Body& otherwise) {
    if (!then.items.empty() || !otherwise.items.empty() ||
        std::ranges::any_of(then.results, rank_of))
        return std::nullopt;
    TermMap<int> arms_computing;
    for (const Body* arm : {&then, &otherwise}) {
        for (const Term each :
             post_order(appended(list(condition.context(), arm->results), condition)))
            arms_computing[each]++;
    }
    size_t speculated = 0;
    for (const auto& [each, arms] : arms_computing) {
        if (arms > 1) continue;
        if (may_overflow(each) || is_transcendental(each.op()) || ++speculated > most_speculated)
            return std::nullopt;
    }
    Values chosen = then.results;
    for (size_t i = 0; i < chosen.size(); i++)
        chosen[i] = select(condition, chosen[i], otherwise.results[i]);
    return chosen;
}

Term expansion_of(const Pipeline& pipeline, Term use) {
    try {
        return (*use.context().higher_order(use.symbol()))(use);
    } catch (const Error& error) {
        const Diagnostic& first = error.diagnostics().front();
        throw Error(pipeline.location_of(first_parameter(use)), first.message, first.hint);
    }
}

}  // namespace pleat
