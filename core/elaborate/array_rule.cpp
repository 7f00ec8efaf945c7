#include "core/elaborate/array_rule.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/elaborate/array_desugar.h"
#include "core/elaborate/array_types.h"

namespace pleat {
namespace {

void refuse_control(const Elaborator& names, NodeId first, NodeId last, NodeId replacement) {
    const Tree& tree = names.tree();
    for (uint32_t at = static_cast<uint32_t>(last) + 1; at-- > tree[first].first;) {
        const auto node = static_cast<NodeId>(at);
        const Form form = tree.form(node);
        if (form == Form::Branch) names.fail(node, "a rule about arrays cannot hold an if");
        if (form == Form::Repeat) names.fail(node, "a rule about arrays cannot hold a loop");
        if (form == Form::Sweep && node != replacement)
            names.fail(node, "rules apply before there are sweeps",
                       "a sweep can only be the whole replacement");
        if (is_item(form)) names.fail(node, "a rule about arrays cannot hold a let, a check or +=");
        if (form == Form::Listed)
            names.fail(node, "a rule cannot hold an array that is written out");
    }
}

// Gives each free name the type that its uses need.
class RuleTyper : public ArrayTyper {
public:
    RuleTyper(Elaborator& names, const ArrayNames& top, NodeId first, NodeId last,
              size_t extra_rank)
        : ArrayTyper(names, top, first, last), extra_rank_(extra_rank) {}

    ArrayNames settled_variables() {
        ArrayNames settled;
        for (const auto& [name, variable] : variables_) {
            const Layout layout{names_.settled_elem(variable.word, variable.part.slot),
                                Shape(variable.part.rank)};
            const Term term = names_.context().variable(name, layout.type());
            settled.values[name] = {term};
            if (arguments_.contains(name)) settled.functions[name] = {term};
        }
        return settled;
    }

private:
    struct Variable {
        NodeId word;
        Part part;
    };

    Kind unbound(NodeId word, size_t rank_hint) override {
        const std::string_view name = tree_.text(word);
        if (!variables_.contains(name)) {
            if (rank_hint > 0 && is_constant_name(name))
                names_.fail(word, "a constant is not an array");
            variables_[name] = {
                word,
                {names_.scalar_variable_slot(), rank_hint == 0 ? 0 : rank_hint + extra_rank_}};
        }
        return {variables_.at(name).part};
    }

    // A guard names a parameter too, from outside its function.
    void bind(NodeId word, const Kind& kind) override {
        if (!kind.empty()) variables_.try_emplace(tree_.text(word), Variable{word, kind.front()});
        ArrayTyper::bind(word, kind);
    }

    Kind call(NodeId node, Nodes children, size_t rank_hint) override {
        const std::string_view name = tree_.text(children.front());
        if (arguments_.contains(name))
            return function(children.front(), each_value(children.subspan(1)));
        if (const ArrayOperation* called = operation_named(name);
            called != nullptr && (called->op == Op::Repeat || called->derived != Derived::No) &&
            ArrayNames().is_operation(names_, node))
            names_.fail(node, fmt::format("a rule cannot hold a {}", name));
        if (name != "uses" || children.size() != 3)
            return ArrayTyper::call(node, children, rank_hint);
        for (const NodeId each : children.subspan(1)) {
            if (const Kind kind = value(each); kind.size() != 1) single(each, kind);
        }
        return kind_of(Elem::Bool);
    }

    Kind function(NodeId node, const std::vector<Kind>& arguments) override {
        if (tree_.form(node) != Form::Name && tree_.form(node) != Form::Word)
            return ArrayTyper::function(node, arguments);
        const std::string_view name = tree_.text(node);
        if (is_constant_name(name) || (variables_.contains(name) && !arguments_.contains(name)))
            names_.fail(node, fmt::format("'{}' stands for a value, not a function", name));
        const Kind all = joined(arguments);
        for (const Part& part : all) single(node, {part});
        require(node, arguments_.try_emplace(name, all).first->second, all);
        return unbound(node, 0);
    }

    size_t extra_rank_;
    std::map<std::string_view, Variable> variables_;
    std::map<std::string_view, Kind> arguments_;  // Of each function variable.
};

// A side of a rule is one nested expression, with the names that it was given. Its only items are
// the scans of a sweep.
class RuleWriter : public BodyWriter {
public:
    RuleWriter(const Elaborator& names, std::array<NodeId, 2> sides)
        : BodyWriter(names), names_(names), sides_(sides) {}

    Term parameter(std::string_view name, Term model) override {
        return model.context().variable(name, model.type());
    }
    Values bound(NodeId node, Term operation) override {
        if (operation.is(Op::Running) && operation.elem() != Elem::None) {
            const Term prefix = operation.context().fresh("prefix", operation.type());
            BodyWriter::add(binding(prefix, operation));
            return {prefix};
        }
        const bool may_be_side = operation.is(Op::Filter) || operation.is(Op::Sweep);
        if (may_be_side && std::ranges::count(sides_, node) > 0) return {operation};
        names_.fail(
            node, "a rule cannot hold an operation that has several results, as a filter has",
            operation.is(Op::Filter) ? "a filter can only be a whole side of the rule" : "");
    }
    Values results(NodeId node, Term operation) override {
        return operation.elem() == Elem::None ? bound(node, operation) : Values{operation};
    }
    Term shared(NodeId, Term value) override { return value; }
    void add(Term) override {}

private:
    const Elaborator& names_;
    std::array<NodeId, 2> sides_;
};

// What a sink or a scan needs before the first step.
Values invariants_of(Term sink) {
    if (const auto each = Each::match(sink)) return shape_of(each->value);
    if (const auto kept = Kept::match(sink)) return shape_of(kept->values.front());
    if (sink.is(Op::Scattered)) return {array_of(sink)};
    const Reduction fold = Reduction::of(sink);
    Values all{fold.function, fold.neutral.list};
    if (fold.bins) all.push_back(fold.bins);
    return all;
}

void require_invariants(const Elaborator& names, NodeId node, Term sweep) {
    auto [varying, step] = Function::of(function_of(sweep));
    for (const Term scan : step.items) {
        varying.push_back(binders_of(scan).front());
        step.results.push_back(value_of(scan));
    }
    for (const Term sink : step.results) {
        const Term invariants = list(sweep.context(), invariants_of(sink));
        for (const Term variable : varying) {
            if (uses(invariants, variable))
                names.fail(node, fmt::format("only the values that '{}' is fed may differ between "
                                             "the steps of this sweep",
                                             info(sink.op()).spelling));
        }
    }
}

}  // namespace

bool is_about_arrays(Elaborator& names, NodeId side) {
    return ArrayNames().is_about_arrays(names, side);
}

bool only_moves_rows(Term side) {
    return std::ranges::all_of(post_order(side), [](Term each) {
        return !is_array_op(each.op()) || each.is(Op::Length) ||
               (is_view(each.op()) && !each.is(Op::Reshape));
    });
}

std::array<Term, 3> read_array_rule(Elaborator& names, NodeId pattern, NodeId replacement,
                                    std::optional<NodeId> guard, RankHints ranks) {
    const NodeId last = guard.value_or(replacement);
    refuse_control(names, pattern, last, replacement);
    const ArrayNames none;
    RuleTyper types(names, none, pattern, last, ranks.extra);
    const ArrayTyper::Kind left = types.value(pattern, ranks.result);
    if (left.size() != 1) names.fail(pattern, "a rule rewrites one value");
    types.require(replacement, left, types.value(replacement, left.front().rank));
    if (guard) types.scalar(*guard, Elem::Bool);

    const ArrayNames variables = types.settled_variables();
    RuleWriter out(names, {pattern, replacement});
    SizeChecks checks(names, out);
    ArrayDesugarer terms(names, variables, out, checks);
    const Term before = terms.value(pattern).front();
    const Term after = terms.value(replacement).front();
    if ((before.elem() == Elem::None) != (after.elem() == Elem::None))
        names.fail(before.elem() == Elem::None ? pattern : replacement,
                   "this has several results, as a filter has, and the other side has one");
    if (after.is(Op::Sweep)) require_invariants(names, replacement, after);
    return {before, after, guard ? terms.value(*guard).front() : names.context().truth(true)};
}

}  // namespace pleat
