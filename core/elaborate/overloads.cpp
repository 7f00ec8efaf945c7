// The part of the Elaborator for calls that have a list of typings: declared operators, and the
// conversions that keep the width.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/elaborate/elaborate.h"
#include "core/term/build.h"
#include "core/term/declared.h"

namespace pleat {

Elaborator::Slot Elaborator::infer_overloaded(NodeId node, Children arguments, Typings typings) {
    const uint32_t lanes = lanes_.add({});
    const auto first = elems_.next();
    std::vector<size_t> free;
    for (size_t i = 0; i < typings.front().size(); i++) {
        ElemSet allowed;
        for (const std::vector<Elem>& each : typings) allowed = allowed | ElemSet{each[i]};
        elems_.add({allowed, false});
        const auto twin = std::ranges::find_if(free, [&](size_t other) {
            return std::ranges::all_of(typings, [&](auto& each) { return each[i] == each[other]; });
        });
        if (twin != free.end()) {
            elems_.unify(first + *twin, first + i);
        } else if (!std::has_single_bit(allowed.mask())) {
            free.push_back(i);
        }
    }
    uint32_t next = first;
    for (const NodeId each : arguments) unify(each, {next++, lanes}, state(each).slot);
    state(node).first_result = {next, lanes};
    const bool has_one_result = typings.front().size() == arguments.size() + 1;
    // Where one type decides all, sharing a class says as much.
    if (free.size() > 1)
        narrow(overloaded_.emplace_back(Overloaded{node, first, std::move(typings)}));
    return has_one_result ? state(node).first_result : new_slot({Elem::Tuple}, 1);
}

Elaborator::Slot Elaborator::infer_declared(NodeId node, Children arguments) {
    Typings typings;
    for (const Definition& each : context_.definitions(state(node).name)) {
        std::vector<Elem>& typing = typings.emplace_back(context_.parts(each.body.type()));
        for (auto at = each.parameters.rbegin(); at != each.parameters.rend(); ++at)
            typing.insert(typing.begin(), at->elem());
    }
    return infer_overloaded(node, arguments, std::move(typings));
}

Elaborator::Slot Elaborator::infer_same_width(NodeId node, Children operand, ElemSet from,
                                              ElemSet to) {
    Typings typings;
    for (const Elem source : from.members()) {
        for (const Elem target : to.members()) {
            if (bit_width(source) == bit_width(target)) typings.push_back({source, target});
        }
    }
    return infer_overloaded(node, operand, std::move(typings));
}

// Drops the typings that what is known rules out, and learns from those that are left.
void Elaborator::narrow(Overloaded& call) {
    const size_t count = call.typings.front().size();
    for (size_t i = 0; i < count; i++) {
        const ElemSet allowed = elems_[call.first + i].allowed;
        std::erase_if(call.typings, [&](auto& each) { return !allowed.has(each[i]); });
    }
    for (size_t i = 0; i < count; i++) {
        ElemSet left;
        for (const std::vector<Elem>& each : call.typings) left = left | ElemSet{each[i]};
        if (elems_[call.first + i].learn({left, false})) continue;
        fail(call.node, fmt::format("type clash: '{}' cannot have the types that are needed here",
                                    tree_.text(tree_.children(call.node).front())));
    }
}

// Variables take their default first, since a literal or a result can follow them.
void Elaborator::settle_overloaded() {
    std::vector<Overloaded> calls = std::exchange(overloaded_, {});
    for (const bool only_variables : {true, false}) {
        for (auto call = calls.rbegin(); call != calls.rend(); ++call) narrow(*call);
        for (Overloaded& call : calls) {
            narrow(call);
            for (uint32_t i = 0; i < call.typings.front().size(); i++) {
                const ElemKnowledge& known = elems_[call.first + i];
                if (only_variables && !(known.has_variable && known.allowed.has(default_elem_)))
                    continue;
                settled_elem(call.node, {call.first + i, 0});
                narrow(call);
            }
        }
    }
}

// Empty unless the node is a tuple as written, or a call with several results.
std::vector<Elaborator::Slot> Elaborator::slots_of_parts(NodeId node) {
    std::vector<Slot> slots;
    if (tree_.form(node) == Form::Tuple) {
        for (const NodeId each : tree_.children(node)) slots.push_back(state(each).slot);
    } else if (const NodeState& own = state(node); own.op == Op::Declared) {
        const Terms results = results_of(context_.definitions(own.name).front().body);
        for (uint32_t i = 0; results.size() > 1 && i < results.size(); i++)
            slots.push_back({own.first_result.elem + i, own.first_result.lanes});
    }
    return slots;
}

// Each of several results is an operator of its own, so nothing later need know of them.
Term Elaborator::build_declared(NodeId node, Terms arguments) {
    const Symbol name = state(node).name;
    const std::vector<Slot> slots = slots_of_parts(node);
    const auto call = [&](Symbol symbol, Type type) {
        return context_.make(Op::Declared, type, arguments, static_cast<int64_t>(symbol));
    };
    if (slots.empty()) return call(name, settled_type(node));
    std::vector<Term> results(slots.size());
    for (size_t i = 0; i < slots.size(); i++) {
        results[i] = call(result_symbol(context_, name, i),
                          arguments.front().type().with(settled_elem(node, slots[i])));
    }
    return tuple(results);
}

}  // namespace pleat
