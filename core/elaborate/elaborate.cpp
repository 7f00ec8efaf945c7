// The second half of the Elaborator: settling types and building terms.
#include "core/elaborate/elaborate.h"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "core/elaborate/pattern_variables.h"
#include "core/ir/source_map.h"
#include "core/ir/statement.h"
#include "core/syntax/forms.h"

namespace pleat {
namespace {

template <typename T>
std::optional<Scalar> float_literal(std::string_view text, Elem elem) {
    T value = 0;
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
    if (failure != std::errc() || end != text.end()) return std::nullopt;
    return Scalar::rounded(elem, value);
}

Term undefined(Context& context, Type type) {
    std::vector<Term> parts;
    for (const Elem elem : context.parts(type)) parts.push_back(context.make(Op::Undef, elem, {}));
    return tuple(parts);
}

}  // namespace

std::optional<Scalar> literal_value(std::string_view text, Elem elem) {
    if (elem == Elem::F32) return float_literal<float>(text, elem);
    if (elem == Elem::F64) return float_literal<double>(text, elem);
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative ? 1 : 0);
    const bool hexadecimal = text.starts_with("0x");
    text.remove_prefix(hexadecimal ? 2 : 0);
    uint64_t magnitude = 0;
    const auto [end, failure] =
        std::from_chars(text.begin(), text.end(), magnitude, hexadecimal ? 16 : 10);
    const Wide value = negative ? -Wide{magnitude} : Wide{magnitude};
    if (failure != std::errc() || end != text.end() || !integers.has(elem) ||
        value < lowest(elem) || value > highest(elem)) {
        return std::nullopt;
    }
    return Scalar::wrapped(elem, value);
}

Term Elaborator::expression(NodeId root, std::optional<Type> type) {
    stored_value(root, type);
    return operand_at(root);
}

Term Elaborator::stored_value(NodeId root, std::optional<Type> type) {
    if (!in_pattern()) restart();
    infer(root);
    if (type) require_value(root, *type);
    Term term = build(root);
    if (type && term.is(Op::Undef)) term = undefined(context_, *type);
    if (type && term.type() != *type)
        fail(root, "type clash: this tuple has other parts than are needed here");
    return term;
}

void Elaborator::require_value(NodeId node, Type type) {
    require_type(node, type);
    if (type.elem != Elem::Tuple) return;
    const std::vector<Elem> parts = context_.parts(type);
    std::set<NodeId> seen;
    for (std::vector<NodeId> open{node}; !open.empty();) {
        const NodeId value = resolved(open.back());
        open.pop_back();
        if (!seen.insert(value).second) continue;
        const std::vector<NodeId> written = tree_.children(value);
        if (state(value).op == Op::Select)
            open.insert(open.end(), written.end() - 2, written.end());
        if (tree_.form(value) != Form::Tuple) continue;
        for (size_t i = 0; i < std::min(written.size(), parts.size()); i++)
            require_type(written[i], parts[i]);
    }
}

Term Elaborator::build(NodeId root) {
    for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
        const auto node = static_cast<NodeId>(at);
        if (tree_.form(node) == Form::Word) continue;
        tree_.children(node, children_);
        NodeState& own = state(node);
        own.term = own.alias          ? state(*own.alias).term
                   : own.is_extension ? extension_->build(node)
                                      : build_node(node, children_);
    }
    if (state(root).term.type().is_array())
        fail(root, "an array is not a value", "index it, as in a[i]");
    return state(root).term;
}

Term Elaborator::build_early(NodeId root) {
    for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
        const std::optional<NodeId> value = state(static_cast<NodeId>(at)).alias;
        const bool is_outside = value && static_cast<uint32_t>(*value) < tree_[root].first;
        if (is_outside && !state(*value).term) build_early(*value);
    }
    return build(root);
}

Term Elaborator::operand_at(NodeId node) {
    const Term operand = state(node).term;
    if (operand.type().is_array()) fail(node, "an array is not a value", "index it, as in a[i]");
    require_defined(node);
    return operand;
}

void Elaborator::require_defined(NodeId node) {
    if (!state(node).term.contains(Op::Undef)) return;
    auto culprit = static_cast<NodeId>(tree_[node].first);
    while (tree_.form(culprit) == Form::Word || !state(culprit).term.contains(Op::Undef))
        culprit = static_cast<NodeId>(static_cast<uint32_t>(culprit) + 1);
    fail(culprit,
         "undef can only be what is stored: the value, a part of it, or an arm of a select");
}

Term Elaborator::placed(NodeId node, Term check) const {
    return source_map == nullptr ? check : source_map->placed(check, tree_.where(node));
}

void Elaborator::restart_over(NodeId first, NodeId last) {
    restart(default_elem_);
    first_node_ = tree_[first].first;
    states_.resize(static_cast<uint32_t>(last) + 1 - first_node_);
}

Elaborator::Slot Elaborator::scalar_variable_slot() {
    return {elems_.add({scalars, true}), lanes_.add({1})};
}

Elaborator::Slot Elaborator::infer_over(NodeId node, std::span<const Slot> operands) {
    tree_.children(node, children_);
    const Children nodes = Children(children_).last(operands.size());
    for (size_t i = 0; i < nodes.size(); i++) state(nodes[i]).slot = operands[i];
    infer_node(node, children_);
    return state(node).slot;
}

Term Elaborator::build_over(NodeId node, Terms operands) {
    tree_.children(node, children_);
    const Children nodes = Children(children_).last(operands.size());
    for (size_t i = 0; i < nodes.size(); i++) state(nodes[i]).term = operands[i];
    return build_node(node, children_);
}

Elem Elaborator::settled_elem(NodeId node, Slot slot) {
    if (!overloaded_.empty()) settle_overloaded();
    ElemKnowledge& knowledge = elems_[slot.elem];
    if (!std::has_single_bit(knowledge.allowed.mask())) {
        Elem elem = knowledge.allowed == floats ? Elem::F32 : Elem::Index;
        if (knowledge.has_variable) elem = default_elem_;
        if (!knowledge.allowed.has(elem)) {
            fail(node,
                 fmt::format(
                     "type clash: this is of type {}, which the operators around it do not take",
                     name_of(elem)),
                 in_pattern() ? "list only the types that they take, after 'for'"
                              : "give it a type, as in x:u8 or u8(1); index has no bit operations");
        }
        knowledge.allowed = {elem};
    }
    return static_cast<Elem>(std::countr_zero(knowledge.allowed.mask()));
}

Type Elaborator::settled_type(NodeId node) {
    const Slot slot = state(node).slot;
    const int lanes = lanes_[slot.lanes].count;
    return {settled_elem(node, slot),
            lanes == LanesKnowledge::some_vector ? pattern_lanes : std::max(lanes, 1)};
}

Term Elaborator::build_node(NodeId node, Children children) {
    const Form form = tree_.form(node);
    operands_.clear();
    for (const NodeId child : children) {
        if (tree_.form(child) == Form::Word) continue;
        const Term operand = state(child).term;
        const bool needs_array = state(node).op == Op::Load && operands_.empty();
        if (operand.type().is_array() != needs_array && state(node).op != Op::Uses) {
            fail(child, "an array is not a value", "index it, as in a[i]");
        }
        const bool may_be_undefined = form == Form::Tuple || form == Form::Part ||
                                      (state(node).op == Op::Select && !operands_.empty()) ||
                                      (state(node).op == Op::Cast && operand.is(Op::Undef));
        if (!may_be_undefined && !in_pattern()) require_defined(child);
        operands_.push_back(operand);
    }
    switch (form) {
    case Form::Whole:
    case Form::Decimal: return build_literal(node);
    case Form::Name:
    case Form::Annotated: return build_variable(node);
    case Form::Operator: return make(tree_[node].op, operands_);
    case Form::Reversed: return make(tree_[node].op, {operands_.back(), operands_.front()});
    case Form::Tuple: return tuple(operands_);
    case Form::Index: {
        const Term element = read(state(children.front()).term, operands_);
        if (source_map != nullptr) source_map->accesses.push_back({element, tree_.where(node)});
        return element;
    }
    case Form::Part:
        return part(operands_.front(), literal_value(tree_.text(children.back()), Elem::U16)->bits);
    default: return build_call(node, operands_);
    }
}

Term Elaborator::build_literal(NodeId node) {
    const Type type = settled_type(node);
    const std::optional<Scalar> value = literal_value(tree_.text(node), type.elem);
    if (value) return context_.constant(*value, type.lanes);
    const auto limit = [&](Wide bound) { return to_string(Scalar::wrapped(type.elem, bound)); };
    fail(node,
         fmt::format("the literal {} does not fit in {}", tree_.text(node).substr(0, 40),
                     name_of(type.elem)),
         floats.has(type.elem) ? ""
                               : fmt::format("{} runs from {} to {}", name_of(type.elem),
                                             limit(lowest(type.elem)), limit(highest(type.elem))));
}

Term Elaborator::build_variable(NodeId node) {
    const NodeState& own = state(node);
    const Type type = settled_type(node);
    if (own.term) return own.term.is(Op::Const) ? broadcast(own.term, type.lanes) : own.term;
    if (free_names_ == FreeNames::Refused) return context_.make(Op::Undef, type, {});
    const std::string_view name = context_.text(own.name);
    if (in_pattern() && is_constant_name(name)) {
        const Term constant = context_.variable(own.name, type.elem);
        return type.is_vector() ? context_.make(Op::Cast, type, {constant}) : constant;
    }
    if (!in_pattern() && type != Elem::Index && type != Elem::Bool &&
        !meanings(own.name).front().is_written) {
        fail(node,
             fmt::format("type clash: '{}' is of type index, where {} is needed", name,
                         name_of(type)),
             fmt::format("write {}:{} at one of its uses", name, name_of(type)));
    }
    return context_.variable(own.name, type);
}

Term Elaborator::build_call(NodeId node, Terms arguments) {
    const Op op = state(node).op;
    if (op == Op::Select) return build_select(node, arguments);
    if (op == Op::Declared) return build_declared(node, arguments);
    const Type type = settled_type(node);
    if (op == Op::Const) return build_width(node, arguments.front().elem());
    if (op == Op::Cast && arguments.front().is(Op::Undef)) return undefined(context_, type);
    if (op == Op::Cast) return cast(type.elem, arguments.front());
    if (op == Op::Max && arguments.size() == 3) {
        const auto [value, lowest, highest] = leading<3>(arguments);
        return max(min(value, highest), lowest);
    }
    return context_.make(op, type, arguments);
}

Term Elaborator::build_width(NodeId node, Elem of) {
    if (of == Elem::Index || !scalars.has(of))
        fail(node, fmt::format("type clash: {} has no width", name_of(of)));
    const Type type = settled_type(node);
    return context_.constant(*convert({Elem::Index, bit_width(of)}, type.elem), type.lanes);
}

std::map<std::string, Term> Elaborator::named_terms() {
    std::map<std::string, Term> terms;
    for (const NodeId node : named_)
        terms.emplace(context_.text(state(node).name), state(node).term);
    return terms;
}

// A choice between tuples is a tuple of choices.
Term Elaborator::build_select(NodeId node, Terms arguments) {
    auto [condition, then, otherwise] = leading<3>(arguments);
    if (then.elem() != Elem::Tuple) return make(Op::Select, arguments);
    if (then.is(Op::Undef) && otherwise.is(Op::Undef)) return then;
    if (then.is(Op::Undef)) then = undefined(context_, otherwise.type());
    if (otherwise.is(Op::Undef)) otherwise = undefined(context_, then.type());
    if (then.type() != otherwise.type())
        fail(node, "type clash: the two tuples have different parts");
    std::vector<Term> parts(context_.parts(then.type()).size());
    for (size_t i = 0; i < parts.size(); i++)
        parts[i] = select(condition, part(then, i), part(otherwise, i));
    return tuple(parts);
}

Term parse_term(Context& context, const SourcePtr& source) {
    ErrorList errors;
    const Tree tree = parse_expression(source, errors);
    errors.throw_if_any();
    return Elaborator(context, tree, FreeNames::Variables).expression(tree.roots.front());
}

}  // namespace pleat
