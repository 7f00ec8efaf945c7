// The first half of the Elaborator: names, and the demands on types.
#include <fmt/format.h>

#include <utility>

#include "core/elaborate/elaborate.h"
#include "core/syntax/forms.h"
#include "core/term/declared.h"

namespace pleat {
namespace {

constexpr ElemSet tuples{Elem::Tuple};

std::string describe_set(ElemSet allowed) {
    if (std::has_single_bit(allowed.mask())) return std::string(name_of(allowed.members().front()));
    if (allowed == floats) return "a float";
    if (allowed == sized_ints) return "a sized integer";
    return allowed == integers ? "an integer"
                               : (allowed == numbers ? "a number" : "a single value");
}

std::vector<std::string> function_names() {
    std::vector<std::string> names{"clamp", "width", "signed", "unsigned"};
    for (const OpInfo& op : op_table) {
        if (op.notation == Notation::Call) names.emplace_back(op.spelling);
    }
    for (const Elem elem : scalars.members()) names.emplace_back(name_of(elem));
    return names;
}

}  // namespace

bool is_constant_name(std::string_view name) {
    return name.size() > 1 && name[0] == 'c' &&
           name.find_first_not_of("0123456789", 1) == std::string_view::npos;
}

bool is_builtin_function(std::string_view name) {
    const std::optional<Op> op = op_spelled(name, Notation::Call);
    return name == "clamp" || (op && !info(*op).has(trait::Hideable)) || type_named(name);
}

Error unknown_type(Location where, std::string_view name) {
    return {std::move(where), fmt::format("unknown type '{}'", name),
            fmt::format("the types are index, i8 to i64, u8 to u64, f32, f64 and bool, and vectors "
                        "of 2 to {} lanes, such as u8x16",
                        max_lanes)};
}

Elaborator::Elaborator(Context& context, const Tree& tree, FreeNames free_names)
    : context_(context), tree_(tree), free_names_(free_names) {
    bind("true", context.truth(true));
    bind("false", context.truth(false));
}

void Elaborator::fail(NodeId node, std::string message, std::string hint) const {
    throw Error(tree_.where(node), std::move(message), std::move(hint));
}

void Elaborator::restart(Elem default_elem) {
    default_elem_ = default_elem;
    for (const Symbol name : transient_) {
        std::erase_if(meanings(name), [](const Meaning& meaning) { return !meaning.term; });
    }
    transient_.clear();
    elems_.clear();
    lanes_.clear();
    states_.clear();
    overloaded_.clear();
    named_.clear();
}

std::vector<Elaborator::Meaning>& Elaborator::meanings(Symbol name) {
    const auto number = static_cast<size_t>(name);
    if (number >= meanings_.size()) meanings_.resize(number + 1);
    return meanings_[number];
}

void Elaborator::bind(std::string_view name, Term value) {
    meanings(context_.intern(name)).push_back({value, std::nullopt, {}, false});
}

void Elaborator::unbind(std::string_view name) {
    meanings(context_.intern(name)).pop_back();
}

Term Elaborator::lookup(std::string_view name) {
    const std::vector<Meaning>& known = meanings(context_.intern(name));
    return known.empty() ? Term() : known.back().term;
}

std::string Elaborator::nearest_name(std::string_view name, std::vector<std::string> candidates) {
    for (size_t i = 0; i < meanings_.size(); i++) {
        const auto symbol = static_cast<Symbol>(i);
        if (!meanings_[i].empty() || !context_.definitions(symbol).empty()) {
            candidates.emplace_back(context_.text(symbol));
        }
    }
    return suggestion(name, candidates);
}

Term Elaborator::array_named(NodeId word) {
    const std::string_view name = tree_.text(word);
    const Term array = lookup(name);
    if (!array) {
        const std::string hint =
            in_pattern() ? "a rule can use only the arrays of its pattern" : nearest_name(name);
        fail(word, fmt::format("no array is called '{}'", name),
             hint.empty()
                 ? "a stage is defined before it is read; to read itself it needs an update"
                 : hint);
    }
    if (!array.type().is_array()) fail(word, fmt::format("'{}' is not an array", name));
    return array;
}

void Elaborator::bind_type(std::string_view name, Elem elem) {
    type_variables_[std::string(name)] = elem;
}

std::optional<Type> Elaborator::find_type(std::string_view name) const {
    const auto bound = type_variables_.find(name);
    if (bound != type_variables_.end()) return bound->second;
    return in_pattern() && name == "T" ? default_elem_ : type_named(name);
}

Type Elaborator::type_named_by(NodeId word) const {
    const std::optional<Type> type = find_type(tree_.text(word));
    if (!type) throw unknown_type(tree_.where(word), tree_.text(word));
    return *type;
}

Elaborator::Slot Elaborator::new_slot(ElemSet allowed, int lanes) {
    return {elems_.add({allowed, false}), lanes_.add({lanes})};
}

Elaborator::Slot Elaborator::slot_of(Type type) {
    return new_slot({type.elem}, type.is_vector() ? type.lanes : 1);
}

void Elaborator::unify_elems(NodeId at, Slot a, Slot b) {
    if (elems_.unify(a.elem, b.elem)) return;
    fail(at,
         fmt::format("type clash: {} where {} is needed", describe_set(elems_[b.elem].allowed),
                     describe_set(elems_[a.elem].allowed)),
         "nothing converts by itself; convert with the name of a type, as in i32(x)");
}

void Elaborator::unify_lanes(NodeId at, Slot a, Slot b) {
    if (lanes_.unify(a.lanes, b.lanes)) return;
    fail(at, "type clash: these values differ in their number of lanes",
         "broadcast(x, lanes) makes a vector of a scalar");
}

void Elaborator::unify(NodeId at, Slot a, Slot b) {
    unify_elems(at, a, b);
    unify_lanes(at, a, b);
}

void Elaborator::require_type(NodeId node, Type type) {
    unify(node, slot_of(type), state(node).slot);
}

void Elaborator::require_same_type(NodeId a, NodeId b) {
    unify(b, state(a).slot, state(b).slot);
    const std::vector<Slot> first = slots_of_parts(resolved(a));
    const std::vector<Slot> second = slots_of_parts(resolved(b));
    for (size_t i = 0; i < std::min(first.size(), second.size()); i++)
        unify(b, first[i], second[i]);
}

void Elaborator::infer(NodeId root) {
    const uint32_t first = tree_[root].first;
    if (states_.empty()) first_node_ = first;
    if (first < first_node_) {
        states_.insert(states_.begin(), first_node_ - first, {});
        first_node_ = first;
    }
    states_.resize(std::max<size_t>(states_.size(), static_cast<uint32_t>(root) + 1 - first_node_));
    for (uint32_t at = first; at <= static_cast<uint32_t>(root); at++) {
        const auto node = static_cast<NodeId>(at);
        state(node) = {};
        if (const auto inferred = extension_ == nullptr ? std::nullopt : extension_->infer(node)) {
            state(node).slot = inferred->slot;
            state(node).term = inferred->model;
            state(node).is_extension = true;
            continue;
        }
        tree_.children(node, children_);
        infer_node(node, children_);
    }
}

NodeId Elaborator::resolved(NodeId node) {
    return state(node).alias.value_or(node);
}

void Elaborator::infer_node(NodeId node, Children children) {
    NodeState& own = state(node);
    const auto stand_for = [&](NodeId other) {
        own.alias = resolved(other);
        own.slot = state(other).slot;
    };
    switch (tree_.form(node)) {
    case Form::Word: return;
    case Form::Whole: own.slot = new_slot(numbers); return;
    case Form::Decimal: own.slot = new_slot(floats); return;
    case Form::Name: return infer_name(node, node, std::nullopt);
    case Form::Annotated: return infer_name(node, children.front(), type_named_by(children.back()));
    case Form::Operator:
    case Form::Reversed: own.slot = infer_operator(node, tree_[node].op, children); return;
    case Form::Call: own.slot = infer_call(node, children.front(), children.subspan(1)); return;
    case Form::Index: own.slot = infer_read(node, children.front(), children.subspan(1)); return;
    case Form::Part: own.slot = infer_part(node, children.front(), children.back()); return;
    case Form::Tuple:
        if (children.size() == 1) return stand_for(children.front());
        if (children.empty()) fail(node, "expected an expression between the brackets");
        for (const NodeId each : children) unify(each, new_slot(scalars, 1), state(each).slot);
        own.slot = new_slot(tuples, 1);
        return;
    case Form::Binding:
        stand_for(children.back());
        own.name = context_.intern(tree_.text(children.front()));
        meanings(own.name).push_back({Term(), own.alias, own.slot, true});
        return transient_.push_back(own.name);
    case Form::Named: stand_for(children.back()); return infer_named(node, children.front());
    case Form::Typed:
        stand_for(children.front());
        return unify_elems(node, slot_of(type_named_by(children.back())), own.slot);
    case Form::LetIn:
        meanings(state(children.front()).name).pop_back();
        return stand_for(children.back());
    default: fail(node, "expected a single value here");
    }
}

void Elaborator::infer_named(NodeId node, NodeId word) {
    const std::string_view name = tree_.text(word);
    NodeState& own = state(node);
    own.name = context_.intern(name);
    if (!in_pattern()) fail(word, "'@' has a meaning only in rules", "name a value with let");
    if (!meanings(own.name).empty() || is_constant_name(name)) {
        fail(word, fmt::format("'{}' already has a meaning", name),
             "'@' gives a new name, at its first use");
    }
    meanings(own.name).push_back({Term(), own.alias, own.slot, true});
    transient_.push_back(own.name);
    named_.push_back(node);
}

// Whether the name is the type in `width(u8)`. A call directly follows its last argument.
bool Elaborator::is_measured_type(NodeId name) {
    const uint32_t next = static_cast<uint32_t>(name) + 1;
    if (next == tree_.nodes.size() || tree_.nodes[next].form != Form::Call) return false;
    return tree_.text(static_cast<NodeId>(tree_.nodes[next].first)) == "width" &&
           find_type(tree_.text(name)) && context_.definitions(context_.intern("width")).empty();
}

void Elaborator::infer_name(NodeId node, NodeId word, std::optional<Type> written) {
    NodeState& own = state(node);
    const std::string_view name = tree_.text(word);
    own.name = context_.intern(name);
    std::vector<Meaning>& known = meanings(own.name);
    if (known.empty() && is_measured_type(node)) {
        own.term = context_.constant({type_named_by(word).elem, 0});
        own.slot = slot_of(own.term.type());
        return;
    }
    if (known.empty() && name == "undef" && free_names_ == FreeNames::Refused) {
        own.slot = written ? slot_of(*written) : new_slot(scalars | tuples, 1);
        return;
    }
    if (known.empty()) {
        if (free_names_ == FreeNames::Refused) {
            fail(word, fmt::format("unbound variable '{}'", name), nearest_name(name));
        }
        known.push_back({Term(), std::nullopt, new_slot(scalars), false});
        elems_[known.back().slot.elem].has_variable = true;
        transient_.push_back(own.name);
    }
    Meaning& meaning = known.back();
    own.alias = meaning.node;
    own.term = meaning.term;
    own.slot = meaning.term ? slot_of(meaning.term.type().element()) : meaning.slot;
    if (own.term && own.term.type().rank == 0)
        own.term = context_.make(Op::Read, own.term.type().element(), {own.term});
    // A constant fits any number of lanes, anew at each use.
    if (own.term ? own.term.is(Op::Const) : in_pattern() && is_constant_name(name)) {
        own.slot.lanes = lanes_.add({});
    }
    if (written) {
        unify(node,
              new_slot({written->elem},
                       written->is_vector() ? written->lanes : LanesKnowledge::unknown),
              own.slot);
        meaning.is_written = true;
    }
}

Elaborator::Slot Elaborator::infer_operator(NodeId node, Op op, Children operands) {
    const OpInfo& row = info(op);
    const Slot shared = state(operands.back()).slot;
    if (op == Op::Select) {
        const auto [condition, then, otherwise] = leading<3>(operands);
        unify(condition, {elems_.add({only_bool, false}), shared.lanes}, state(condition).slot);
        unify(otherwise, state(then).slot, shared);
        return shared;
    }
    for (const NodeId operand : operands) {
        ElemKnowledge& knowledge = elems_[state(operand).slot.elem];
        if (!knowledge.learn({row.operands, false})) {
            fail(node,
                 fmt::format("type clash: '{}' is not defined on {}", row.spelling,
                             describe_set(knowledge.allowed)),
                 fmt::format("it takes {}", describe_set(row.operands)));
        }
        unify(node, state(operands.front()).slot, state(operand).slot);
    }
    if (op == Op::Known || op == Op::Proved) return slot_of(Elem::Bool);
    return is_comparison(op) || row.typing == Typing::Test
               ? Slot{elems_.add({only_bool, false}), shared.lanes}
               : shared;
}

Elaborator::Slot Elaborator::infer_call(NodeId node, NodeId word, Children arguments) {
    const std::string_view name = tree_.text(word);
    const auto expect_arity = [&](size_t arity) {
        if (arguments.size() == arity) return;
        fail(word, fmt::format("'{}' takes {} argument{}, not {}", name, arity,
                               arity == 1 ? "" : "s", arguments.size()));
    };
    NodeState& own = state(node);
    if (!is_builtin_function(name) && !find_type(name)) {
        own.name = in_pattern() ? private_symbol(context_, name) : context_.intern(name);
        if (context_.definitions(own.name).empty()) own.name = context_.intern(name);
        if (const auto typings = context_.definitions(own.name); !typings.empty()) {
            own.op = Op::Declared;
            expect_arity(typings.front().parameters.size());
            return infer_declared(node, arguments);
        }
    }
    own.op = op_spelled(name, Notation::Call).value_or(Op::Declared);
    if (info(own.op).has(trait::OnlyInRules) && !in_pattern()) {
        fail(word, fmt::format("'{}' has a meaning only in rules", name));
    }
    if (own.op != Op::Declared) {
        expect_arity(info(own.op).arity);
        if (own.op == Op::Ramp || own.op == Op::Broadcast)
            return infer_vector(node, own.op, arguments);
        if (own.op == Op::Uses || own.op == Op::Pure || own.op == Op::Disjoint)
            return slot_of(Elem::Bool);
        if (own.op == Op::Position) return slot_of(Elem::Index);
        if (own.op == Op::ToBits) return infer_same_width(node, arguments, floats, unsigned_ints);
        if (own.op == Op::FromBits) return infer_same_width(node, arguments, unsigned_ints, floats);
        if (own.op != Op::Load) return infer_operator(node, own.op, arguments);
        const auto [array, position, mask] = leading<3>(arguments);
        const Slot result = new_slot({(state(array).term = array_named(array)).elem()});
        unify(position, {elems_.add({{Elem::Index}, false}), result.lanes}, state(position).slot);
        unify(mask, {elems_.add({only_bool, false}), result.lanes}, state(mask).slot);
        return result;
    }
    if (name == "clamp") {
        expect_arity(3);
        own.op = Op::Max;
        return infer_operator(node, Op::Max, arguments);
    }
    if (find_type(name)) {
        expect_arity(1);
        own.op = Op::Cast;
        return infer_cast(node, type_named_by(word), arguments.front());
    }
    if (name != "width" && name != "signed" && name != "unsigned") {
        fail(word, fmt::format("unknown operator '{}'", name),
             nearest_name(name, function_names()));
    }
    expect_arity(1);
    own.op = name == "width" ? Op::Const : Op::Cast;
    if (name == "width") return new_slot(numbers);
    return infer_same_width(node, arguments, sized_ints,
                            name == "signed" ? signed_ints : unsigned_ints);
}

Elaborator::Slot Elaborator::infer_cast(NodeId node, Type to, NodeId operand) {
    const Slot from = state(operand).slot;
    const Form form = tree_.form(operand);
    if ((form == Form::Whole || form == Form::Decimal) &&
        literal_value(tree_.text(operand), to.elem)) {
        elems_[from.elem].learn({{to.elem}, false});
    }
    unify(node, new_slot(scalars, to.is_vector() ? to.lanes : LanesKnowledge::unknown), from);
    return {elems_.add({{to.elem}, false}), from.lanes};
}

Elaborator::Slot Elaborator::infer_vector(NodeId node, Op op, Children arguments) {
    const NodeId count = arguments.back();
    require_type(count, Elem::Index);
    int lanes = LanesKnowledge::some_vector;
    if (tree_.form(count) == Form::Whole || !in_pattern()) {
        const std::optional<Scalar> written = literal_value(tree_.text(count), Elem::Index);
        if (!written || written->bits < 2 || written->bits > max_lanes) {
            fail(count,
                 fmt::format("the number of lanes is a whole number from 2 to {}", max_lanes));
        }
        lanes = static_cast<int>(written->bits);
    }
    const Slot scalar = new_slot(info(op).operands, 1);
    for (const NodeId each : arguments.first(arguments.size() - 1))
        unify(node, scalar, state(each).slot);
    return {scalar.elem, lanes_.add({lanes})};
}

Elaborator::Slot Elaborator::infer_read(NodeId node, NodeId word, Children coordinates) {
    const Term array = array_named(word);
    if (std::cmp_not_equal(coordinates.size(), array.type().rank)) {
        fail(node, fmt::format("'{}' has {} dimensions, not {}", array.name(), array.type().rank,
                               coordinates.size()));
    }
    for (const NodeId each : coordinates) require_type(each, Elem::Index);
    state(word).term = array;
    return slot_of(array.type().element());
}

// Reading a part of `(a, b)` gives the class of `a`; a stage's parts have settled types.
Elaborator::Slot Elaborator::infer_part(NodeId node, NodeId whole, NodeId number) {
    if (elems_[state(whole).slot.elem].allowed != tuples) fail(node, "only a tuple has parts");
    const size_t wanted =
        literal_value(tree_.text(number), Elem::U16).value_or(Scalar{Elem::U16, -1}).bits;
    NodeId source = resolved(whole);
    while (state(source).op == Op::Select) source = resolved(tree_.children(source).back());
    const auto expect_count = [&](size_t count) {
        if (wanted >= count)
            fail(node, fmt::format("this tuple has {} parts, numbered from 0", count));
    };
    if (const std::vector<Slot> slots = slots_of_parts(source); !slots.empty()) {
        expect_count(slots.size());
        return slots[wanted];
    }
    const bool is_read = tree_.form(source) == Form::Index && !state(source).is_extension;
    const Term array = state(is_read ? tree_.children(source).front() : source).term;
    if (!array) fail(node, "the parts of undef have no types", "write each part, as in (0, undef)");
    const std::vector<Elem> parts = context_.parts(array.type().element());
    expect_count(parts.size());
    return slot_of(parts[wanted]);
}

}  // namespace pleat
