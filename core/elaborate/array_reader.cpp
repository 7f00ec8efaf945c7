// The ArrayReader's names, scopes and scalars.
#include "core/elaborate/array_reader.h"

#include <fmt/format.h>

#include <utility>

namespace pleat {
namespace {

constexpr int deepest_expression = 2 * max_nesting;

// Arithmetic, or a view of named arrays.
bool is_free(Term value) {
    if (value.is(Op::Whole) || !value.reads_memory()) return true;
    return is_view(value.op()) && rank_of(value) > 0 &&
           std::ranges::all_of(value.operands(), is_free);
}

}  // namespace

ArrayReader::ArrayReader(Elaborator& names)
    : names_(names), context_(names.context()), tree_(names.tree()) {}

Values ArrayReader::terms_of(const Value& value) {
    Values terms(value.size());
    std::ranges::transform(value, terms.begin(), &Leaf::term);
    return terms;
}

ArrayReader::Value ArrayReader::joined(const std::vector<Value>& groups) {
    Value all;
    for (const Value& each : groups) all.insert(all.end(), each.begin(), each.end());
    return all;
}

bool ArrayReader::has_meaning(std::string_view name) const {
    return top_level_.contains(name) || functions_.contains(name);
}

bool ArrayReader::is_about_arrays(NodeId root) {
    for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
        const auto node = static_cast<NodeId>(at);
        const Form form = tree_.form(node);
        if (form == Form::Range || (form >= Form::Subscript && form <= Form::Sweep)) return true;
        if (form != Form::Name && form != Form::Index && form != Form::Call) continue;
        const std::vector<NodeId> children = tree_.children(node);
        const std::string_view word = tree_.text(form == Form::Name ? node : children[0]);
        if (form == Form::Call) {
            if (is_array_call(word)) return true;
            continue;
        }
        const auto own = top_level_.find(word);
        if (own != top_level_.end() && std::ranges::any_of(own->second, rank_of)) return true;
        const Term meaning = names_.lookup(word);
        const size_t given = form == Form::Name ? 0 : children.size() - 1;
        if (meaning ? shapes_.contains(meaning) && given < rank_of(meaning)
                    : form == Form::Index && names_.in_pattern())
            return true;
    }
    return false;
}

void ArrayReader::refuse_operations(NodeId root) {
    for (uint32_t at = tree_[root].first; at <= static_cast<uint32_t>(root); at++) {
        const auto node = static_cast<NodeId>(at);
        const Form form = tree_.form(node);
        if ((form >= Form::Subscript && form <= Form::Sweep) ||
            (form == Form::Call && is_array_call(tree_.text(tree_.children(node)[0]))))
            names_.fail(node, "a stage cannot hold an array operation, a block or a call of a def",
                        "name the result with let before the stage, and index that");
    }
}

void ArrayReader::add_parameter(const Parameter& parameter, bool is_input) {
    if (is_input) stored_.insert(parameter.variable);
    shapes_[parameter.variable] = parameter.shape;
    for (const Term size : parameter.shape) oracle_.facts().assume(0 <= size);
}

std::vector<Term> ArrayReader::read_twice(NodeId first, NodeId last,
                                          const std::function<void()>& read) {
    // A name that is made up must differ from all that the text has.
    for (uint32_t at = born_.empty() ? 0 : UINT32_MAX;
         at < tree_.nodes.size() && !names_.in_pattern(); at++) {
        if (tree_.nodes[at].form == Form::Word)
            context_.intern(tree_.text(static_cast<NodeId>(at)));
    }
    names_.restart(names_.default_elem_);
    names_.first_node_ = tree_[first].first;
    names_.states_.resize(static_cast<uint32_t>(last) + 1 - names_.first_node_);
    rule_variables_.clear();
    function_variables_.clear();
    for (const bool is_trial : {true, false}) {
        is_trial_ = is_trial;
        items_.clear();
        depth_ = 0;
        unbind_after(0);
        read();
    }
    unbind_after(0);
    return std::exchange(items_, {});
}

std::vector<Term> ArrayReader::read_let(NodeId pattern, NodeId value) {
    for (const NodeId word : words_of(pattern)) top_level_words_.insert(word);
    Value all;
    std::vector<Term> items = read_twice(value, value, [&] { all = let(pattern, value); });
    const std::vector<Value> parts = taken_apart(pattern, all);
    for (size_t i = 0; i < parts.size(); i++) publish(words_of(pattern)[i], parts[i]);
    return items;
}

std::vector<Term> ArrayReader::read_outputs(NodeId pattern, const std::vector<Parameter>& outputs,
                                            NodeId value) {
    std::vector<Value> parts;
    std::vector<Term> items = read_twice(value, value, [&] {
        parts = taken_apart(pattern, shared(value, this->value(value)));
        for (size_t i = 0; i < parts.size(); i++) {
            const auto& [output, shape] = outputs[i];
            Values wanted;
            for (const Elem elem : context_.parts(output.type().element()))
                wanted.push_back(
                    whole(context_.variable(output.symbol(), Layout{elem, shape}.type()), shape));
            require_alike(words_of(pattern)[i], settled(wanted), parts[i]);
            Values operands{output};
            for (Leaf& leaf : parts[i]) {
                if (rank_of(leaf.term) > 0 && !leaf.term.is(Op::Whole))
                    leaf = bound(value, leaf.term, {leaf})[0];
                operands.push_back(leaf.term);
            }
            items_.push_back(array_op(Op::Emit, operands));
        }
    });
    for (size_t i = 0; i < parts.size(); i++) publish(words_of(pattern)[i], parts[i]);
    return items;
}

std::vector<Term> ArrayReader::read_check(NodeId check) {
    return read_twice(check, check, [&] { statement(check); });
}

// Stages are read by the Elaborator, which knows tuples only of scalars, and arrays of those.
void ArrayReader::publish(NodeId word, const Value& value) {
    const std::string_view name = tree_.text(word);
    const Values& terms = top_level_[name] = terms_of(value);
    const size_t rank = rank_of(terms[0]);
    Values variables;
    std::vector<Elem> elems;
    for (const Term each : terms) {
        if (rank_of(each) != rank) return;
        variables.push_back(variable_of(each));
        elems.push_back(each.elem());
        if (rank == 0) continue;
        shapes_[each[0]] = shape_of(each);
        stored_.insert(each[0]);
    }
    if (rank == 0 || terms.size() == 1) return names_.bind(name, tuple(variables));
    const Term array = context_.variable(name, context_.tuple_type(elems).array(rank));
    tuple_arrays_[array] = variables;
    names_.bind(name, array);
}

Term ArrayReader::with_parts(Term definition) const {
    if (tuple_arrays_.empty()) return definition;
    return transform(definition, nullptr, [&](Term each) {
        if (each.is(Op::Part)) return part(each[0], each.payload());
        if (!each.is(Op::Read) || !tuple_arrays_.contains(each[0])) return each;
        Values parts;
        for (const Term array : tuple_arrays_.at(each[0]))
            parts.push_back(read(array, coordinates_of(each)));
        return tuple(parts);
    });
}

std::array<Term, 3> ArrayReader::read_rule(NodeId pattern, NodeId replacement,
                                           std::optional<NodeId> guard, size_t extra_rank) {
    extra_rank_ = extra_rank;
    std::array<Term, 3> terms;
    read_twice(pattern, guard.value_or(replacement), [&] {
        const Value left = value(pattern);
        const Value right = value(replacement, left.empty() ? 0 : rank_of(left[0].term));
        if (left.size() != 1) names_.fail(pattern, "a rule rewrites one value");
        require_same_kind(replacement, left, right);
        terms = {left[0].term, right[0].term,
                 guard ? scalar(*guard, Elem::Bool) : context_.truth(true)};
    });
    return terms;
}

ArrayReader::Value ArrayReader::settled(Terms terms) {
    Value value;
    for (const Term each : terms) value.push_back({each, names_.slot_of(each.elem())});
    return value;
}

ArrayReader::Value ArrayReader::value(NodeId node, size_t rank_hint) {
    if (++depth_ > deepest_expression)
        names_.fail(
            node,
            fmt::format("this expression is more than {} operations deep", deepest_expression),
            "name inner parts with let");
    Value result = value_of_form(node, rank_hint);
    for (const Leaf& leaf : result) {
        if (rank_of(leaf.term) > max_rank)
            names_.fail(node, fmt::format("an array has at most {} dimensions", max_rank));
        if (leaf.term.type().is_vector())
            names_.fail(node, "array operations are over scalars, not vectors");
    }
    depth_--;
    return result;
}

ArrayReader::Value ArrayReader::value_of_form(NodeId node, size_t rank_hint) {
    const std::vector<NodeId> owned = tree_.children(node);
    const Children children = owned;
    switch (tree_.form(node)) {
    case Form::Whole:
    case Form::Decimal:
    case Form::Operator:
    case Form::Reversed: return scalar_operator(node, children);
    case Form::Name: return name(node, rank_hint);
    case Form::Annotated: {
        Value named = name(children[0], rank_hint);
        for (const Leaf& leaf : is_trial_ ? named : Value())
            names_.unify(node, names_.slot_of(names_.type_named_by(children[1])), leaf.slot);
        return named;
    }
    case Form::Call: return call(node, children, rank_hint);
    case Form::Index: return indexed(node, children[0], children.subspan(1), rank_hint);
    case Form::Subscript: {
        const std::vector<NodeId> nodes = tree_.children(children[1]);
        Value whole = arrays(
            children[0],
            std::max(nodes.size(), rank_hint + nodes.size() -
                                       std::ranges::count(nodes, Form::Range, [&](NodeId each) {
                                           return tree_.form(each);
                                       })));
        return subscripted(node, std::move(whole), subscripts(nodes));
    }
    case Form::Tuple: {
        if (children.size() == 1) return value(children[0], rank_hint);
        std::vector<Value> parts;
        for (const NodeId each : children) parts.push_back(value(each));
        return joined(parts);
    }
    case Form::Part: {
        const Value whole = value(children[0]);
        const std::optional<Scalar> number = literal_value(tree_.text(children[1]), Elem::U16);
        if (whole.size() < 2) names_.fail(node, "only a tuple has parts");
        if (!number || std::cmp_greater_equal(number->bits, whole.size()))
            names_.fail(node,
                        fmt::format("this tuple has {} parts, numbered from 0", whole.size()));
        return {whole[number->bits]};
    }
    case Form::LetIn: {
        // A chain of lets is as deep as it is long.
        const size_t mark = local_names_.size();
        for (; tree_.form(node) == Form::LetIn; node = tree_.children(node)[1])
            statement(tree_.children(node)[0]);
        Value result = value(node, rank_hint);
        unbind_after(mark);
        return result;
    }
    case Form::Scope: return scope(node, [&](NodeId last) { return value(last, rank_hint); });
    case Form::With: return with(node, children);
    case Form::Branch: return branch(node, children);
    case Form::Repeat: return repeat(node, children);
    case Form::Sweep: return sweep(node, children);
    case Form::Lambda:
        names_.fail(node, "a function can only be handed to an operation, such as map");
    default: names_.fail(node, "expected a value here");
    }
}

ArrayReader::Value ArrayReader::name(NodeId word, size_t rank_hint) {
    const std::string_view text = tree_.text(word);
    if (const auto local = locals_.find(text); local != locals_.end() && !local->second.empty()) {
        if (local->second.back().is_accumulator)
            names_.fail(word,
                        fmt::format("'{}' is an accumulator, which can only be added into", text),
                        fmt::format("write {}[i] += v", text));
        return local->second.back().value;
    }
    if (const auto own = top_level_.find(text); own != top_level_.end())
        return settled(own->second);
    const Term meaning = names_.lookup(text);
    if (!meaning && names_.in_pattern())
        return rule_variable(word, rank_hint == 0 ? 0 : rank_hint + extra_rank_);
    if (!meaning) {
        std::vector<std::string> candidates(local_names_.begin(), local_names_.end());
        names_.fail(word, fmt::format("unbound variable '{}'", text),
                    functions_.contains(text) ? "it is a function; call it"
                                              : names_.nearest_name(text, candidates));
    }
    if (meaning.type().is_array()) return indexed(word, word, {}, rank_hint);
    check_reads(word, meaning);
    Values parts;
    for (size_t i = 0; i < context_.parts(meaning.type()).size(); i++)
        parts.push_back(part(meaning, i));
    return settled(parts);
}

ArrayReader::Value ArrayReader::rule_variable(NodeId word, size_t rank) {
    const std::string_view text = tree_.text(word);
    const auto [entry, is_new] = rule_variables_.try_emplace(text);
    Leaf& leaf = entry->second;
    if (is_new) {
        if (rank > 0 && is_constant_name(text)) names_.fail(word, "a constant is not an array");
        leaf = {context_.variable(text, Layout{Elem::Index, Shape(rank)}.type()),
                names_.new_slot(scalars, 1)};
        names_.elems_[leaf.slot.elem].has_variable = true;
    }
    if (is_trial_) return {leaf};
    names_.state(word).slot = leaf.slot;
    return {{context_.variable(
                 text, Layout{names_.settled_type(word).elem, Shape(rank_of(leaf.term))}.type()),
             leaf.slot}};
}

// The Elaborator types and builds the node, from operands that were read here.
ArrayReader::Value ArrayReader::scalar_operator(NodeId node, Children children) {
    const bool is_call = tree_.form(node) == Form::Call;
    const Children nodes = children.subspan(is_call ? 1 : 0);
    const std::string_view called = is_call ? tree_.text(children[0]) : "";
    if (called == "load") names_.fail(node, "only flat IR has loads");
    std::vector<Value> operands;
    for (const NodeId each : nodes) operands.push_back(value(each));
    if (called == "select" && operands.size() == 3 && operands[1].size() > 1)
        return tuple_select(node, operands);
    if (names_.in_pattern() && called == "uses" && joined(operands).size() == 2)
        return settled(std::array{context_.make(Op::Uses, Elem::Bool, terms_of(joined(operands)))});
    for (size_t i = 0; i < nodes.size(); i++) {
        const Leaf leaf = single(nodes[i], operands[i], 0);
        names_.state(nodes[i]).term = leaf.term;
        if (is_trial_) names_.state(nodes[i]).slot = leaf.slot;
    }
    if (is_trial_) names_.infer_node(node, children);
    return {{is_trial_ ? context_.index(0) : names_.build_node(node, children),
             names_.state(node).slot}};
}

ArrayReader::Value ArrayReader::tuple_select(NodeId node, const std::vector<Value>& operands) {
    require_same_kind(node, settled(std::array{context_.truth(true)}), operands[0]);
    require_same_kind(node, operands[1], operands[2]);
    Value chosen = operands[1];
    for (size_t i = 0; i < chosen.size(); i++)
        chosen[i].term =
            select(operands[0][0].term, single(node, {chosen[i]}, 0).term, operands[2][i].term);
    return chosen;
}

ArrayReader::Leaf ArrayReader::single(NodeId node, const Value& value, size_t rank) {
    if (value.size() != 1)
        names_.fail(node,
                    value.empty() ? "this has no value" : "expected one value here, not a tuple");
    if (rank == 0 && rank_of(value[0].term) > 0)
        names_.fail(node, "an array is not a value", "index it, as in a[i], or use map");
    if (rank_of(value[0].term) != rank)
        names_.fail(node,
                    fmt::format("expected an array of {} dimension{}", rank, rank == 1 ? "" : "s"));
    return value[0];
}

Term ArrayReader::scalar(NodeId node, Elem elem) {
    const Leaf leaf = single(node, value(node), 0);
    if (is_trial_) names_.unify(node, names_.slot_of(elem), leaf.slot);
    return leaf.term;
}

ArrayReader::Value ArrayReader::scope(NodeId node, const std::function<Value(NodeId)>& last) {
    const size_t mark = local_names_.size();
    const std::vector<NodeId> children = tree_.children(node);
    Value result;
    for (const NodeId each : children) {
        if (tree_.form(each) >= Form::Block) {
            statement(each);
        } else if (each == children.back()) {
            result = last(each);
        } else if (!value(each).empty()) {
            names_.fail(each, "this value is not used",
                        "name it with let; only a block's last expression is its value");
        }
    }
    unbind_after(mark);
    return result;
}

void ArrayReader::statement(NodeId node) {
    if (names_.in_pattern())
        names_.fail(node, "a rule about arrays cannot hold a let, a check or +=");
    const std::vector<NodeId> children = tree_.children(node);
    switch (tree_.form(node)) {
    case Form::AddInto: return add_into(children);
    case Form::Require:
        return add_check(check(scalar(children[0], Elem::Bool),
                               fmt::format("the requirement {} does not hold", at_line(node))));
    case Form::Check: {
        const Term condition = scalar(children[0], Elem::Bool);
        Values values;
        for (const NodeId each : Children(children).subspan(2))
            values.push_back(scalar(each, Elem::Index));
        return add_check(
            check(condition, check_message(names_, children[1], values.size()), values));
    }
    default: {
        const std::vector<Value> parts = taken_apart(children[0], let(children[0], children[1]));
        for (size_t i = 0; i < parts.size(); i++) bind(words_of(children[0])[i], {parts[i]});
    }
    }
}

// A scalar that reads no memory is only shared. Anything else is computed here, once.
ArrayReader::Value ArrayReader::let(NodeId pattern, NodeId value) {
    patterns_[value] = pattern;
    Value result = this->value(value);
    if (result.empty()) names_.fail(value, "this has no value");
    const std::vector<NodeId> words = words_of(pattern);
    for (size_t i = 0; i < result.size(); i++) {
        const Term term = result[i].term;
        // Each part is named alone; those of a tuple that has one name are told apart by a number.
        patterns_[value] = words.size() == result.size() ? words[i] : words[0];
        if (term.reads_memory() && !term.is(Op::Whole))
            result[i] = bound(value, term, {result[i]})[0];
    }
    return result;
}

std::vector<NodeId> ArrayReader::words_of(NodeId pattern) const {
    if (tree_.form(pattern) != Form::Group) return {pattern};
    if (tree_.children(pattern).empty())
        names_.fail(pattern, "expected a name between the brackets");
    return tree_.children(pattern);
}

std::vector<ArrayReader::Value> ArrayReader::taken_apart(NodeId pattern, const Value& value) const {
    const size_t count = words_of(pattern).size();
    if (count == 1) return {value};
    if (count != value.size())
        names_.fail(pattern, fmt::format("there are {} names here, for a value of {} part{}", count,
                                         value.size(), value.size() == 1 ? "" : "s"));
    std::vector<Value> parts;
    for (const Leaf& leaf : value) parts.push_back({leaf});
    return parts;
}

void ArrayReader::bind(NodeId word, Local local) {
    local_names_.push_back(tree_.text(word));
    locals_[tree_.text(word)].push_back(std::move(local));
}

void ArrayReader::unbind_after(size_t mark) {
    for (; local_names_.size() > mark; local_names_.pop_back())
        locals_[local_names_.back()].pop_back();
}

Term ArrayReader::new_variable(std::string_view name, Type type) {
    if (is_trial_ || names_.in_pattern()) return context_.variable(name, type);
    const Term variable = taken_.contains(std::string(name)) ? context_.fresh(name, type)
                                                             : context_.variable(name, type);
    taken_.emplace(variable.name());
    born_.emplace(variable, born_.size());
    return variable;
}

ArrayReader::Value ArrayReader::parameters_like(std::string_view name, const Value& model) {
    Value parameters = model;
    for (size_t i = 0; i < model.size(); i++)
        parameters[i].term =
            whole(new_variable(part_name(name, i, model.size()), model[i].term.type()),
                  names_.in_pattern() ? Shape() : shape_of(model[i].term));
    return parameters;
}

// `like` has a leaf for each result that the text can name, which a filter's count is not.
ArrayReader::Value ArrayReader::bound(NodeId node, Term operation, const Value& like) {
    if (names_.in_pattern())
        names_.fail(node,
                    "a rule cannot hold an operation that has several results, as a filter has");
    const auto pattern = patterns_.find(node);
    const std::vector<NodeId> words =
        pattern == patterns_.end() ? std::vector<NodeId>() : words_of(pattern->second);
    Value value;
    std::string last;
    const Values binders = binders_for(operation, [&](size_t result, Type type) {
        if (is_count(operation, result)) return new_variable(last + ".length", type);
        const size_t part = value.size();
        value.push_back(like[part]);
        const NodeId word = words.empty() ? node : words[words.size() == like.size() ? part : 0];
        std::string name = words.empty() ? std::string(result_name(operation))
                                         : part_name(tree_.text(word), part,
                                                     words.size() == like.size() ? 1 : like.size());
        // Users meet the names of arrays again in reports, so a top-level one is kept as it is.
        if (!is_trial_ && name == tree_.text(word) && top_level_words_.erase(word) > 0)
            taken_.erase(name);
        const Term variable = new_variable(name, type);
        if (!is_trial_) declared[variable] = tree_.where(word);
        last = variable.name();
        return variable;
    });
    for (size_t result = 0, part = 0; result < binders.size(); result++) {
        if (!is_count(operation, result)) value[part++].term = binders[result];
    }
    items_.push_back(binding(binders, operation));
    return value;
}

// One array stays inside the expression that uses it, where rules can see it.
ArrayReader::Value ArrayReader::results(NodeId node, Term operation, const Value& like) {
    const bool is_one = like.size() == 1 && operation.elem() != Elem::None;
    if (is_one && (names_.in_pattern() || (rank_of(operation) > 0 && accumulators_ == 0)))
        return {{operation, like[0].slot}};
    return bound(node, operation, like);
}

// Makes the value cheap to mention more than once.
ArrayReader::Value ArrayReader::shared(NodeId node, Value value) {
    for (Leaf& leaf : names_.in_pattern() ? std::span<Leaf>() : value) {
        if (!is_free(leaf.term)) leaf = bound(node, leaf.term, {leaf})[0];
    }
    return value;
}

}  // namespace pleat
