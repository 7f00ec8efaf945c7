#include "core/elaborate/array_reader.h"

#include "core/elaborate/array_types.h"

namespace pleat {

void ArrayReader::add_parameter(const Parameter& parameter, bool is_input) {
    if (is_input) top_.stored.insert(parameter.variable);
    top_.shapes[parameter.variable] = parameter.shape;
    for (const Term size : parameter.shape) checks_.facts().assume(0 <= size);
}

void ArrayReader::assume(Term requirement) {
    out_.assume(requirement);
    checks_.facts().assume(requirement);
}

void ArrayReader::read_function(NodeId definition) {
    ArrayTyper(names_, top_, definition, definition).definition(definition);
    const NamedFunction function = terms_.definition(definition);
    top_.functions[tree_.text(tree_.children(definition).front())] = function;
}

std::vector<Term> ArrayReader::read_let(NodeId pattern, NodeId value) {
    ArrayTyper(names_, top_, value, value).let(pattern, value);
    for (const NodeId word : words_of(names_, pattern)) out_.keep_name(word);
    for (const auto& [word, values] : taken_apart(names_, pattern, terms_.let(pattern, value)))
        publish(word, values);
    return out_.take_items();
}

std::vector<Term> ArrayReader::read_outputs(NodeId pattern, const std::vector<Parameter>& outputs,
                                            NodeId value) {
    ArrayTyper types(names_, top_, value, value);
    const Parameter* output = outputs.data();
    for (const auto& [word, kind] : taken_apart(names_, pattern, types.value(value)))
        types.require(word, types.kind_of(output++->variable.type()), kind);

    output = outputs.data();
    for (auto& [word, parts] : taken_apart(names_, pattern, terms_.shared(value))) {
        const auto& [variable, shape] = *output++;
        checks_.same_shapes(word, Values(parts.size(), whole(variable, shape)), parts);
        for (Term& part : parts) {
            if (rank_of(part) > 0 && !part.is(Op::Whole)) part = out_.bound(value, part).front();
        }
        out_.add(array_op(Op::Emit, joined<Term>({{variable}, parts})));
        publish(word, parts);
    }
    return out_.take_items();
}

std::vector<Term> ArrayReader::read_check(NodeId check) {
    ArrayTyper(names_, top_, check, check).item(check);
    terms_.item(check);
    return out_.take_items();
}

// Stages are read by the Elaborator, which knows tuples only of scalars, and arrays of those.
void ArrayReader::publish(NodeId word, const Values& values) {
    Context& context = names_.context();
    const std::string_view name = tree_.text(word);
    top_.values[name] = values;
    const size_t rank = rank_of(values.front());
    Values variables;
    std::vector<Elem> elems;
    for (const Term each : values) {
        if (rank_of(each) != rank) return;
        variables.push_back(variable_of(each));
        elems.push_back(each.elem());
        if (rank == 0) continue;
        top_.shapes[variables.back()] = shape_of(each);
        top_.stored.insert(variables.back());
    }
    if (rank == 0 || values.size() == 1) return names_.bind(name, tuple(variables));
    const Term array = context.variable(name, context.tuple_type(elems).array(rank));
    tuple_arrays_[array] = variables;
    names_.bind(name, array);
}

Term ArrayReader::with_parts(Term definition) const {
    if (tuple_arrays_.empty()) return definition;
    return transform(definition, nullptr, [&](Term each) {
        if (const auto chosen = TuplePart::match(each)) return part(chosen->tuple, chosen->number);
        if (!each.is(Op::Read) || !tuple_arrays_.contains(array_of(each))) return each;
        Values parts;
        for (const Term array : tuple_arrays_.at(array_of(each)))
            parts.push_back(read(array, coordinates_of(each)));
        return tuple(parts);
    });
}

}  // namespace pleat
