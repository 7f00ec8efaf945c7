#include "core/elaborate/array_library.h"

namespace pleat {
namespace {

// A sweep this short is unrolled, which leaves nothing of the choice.
constexpr size_t most_selected = 8;
constexpr size_t most_nested_updates = 64;

}  // namespace

Term ArrayLibrary::tabulated(const Shape& shape, const std::function<Term(const Values&)>& element,
                             Values coordinates) {
    if (coordinates.size() == shape.size()) return element(coordinates);
    const Term width = shape[coordinates.size()];
    const Term index = coordinates.emplace_back(out_.parameter("i", width));
    const Body body = out_.body([&] { return Values{tabulated(shape, element, coordinates)}; });
    const Term function = Function{{index}, body}.term(width.context());
    return out_.results(node_, Map{function, std::array{Iota{width}.term()}}.term()).front();
}

Term ArrayLibrary::subscripted(Term array, const Values& coordinates) {
    if (array.is(Op::Whole) && rank_of(array) == coordinates.size())
        return read(variable_of(array), coordinates);
    for (const Term each : coordinates) array = row(array, each);
    return rank_of(array) > 0 ? array : out_.unnamed(node_, array);
}

Term ArrayLibrary::reversed(Term array) {
    const Term length = length_of(array);
    return tabulated(
        {length}, [&](const Values& at) { return subscripted(array, {length - 1 - at.front()}); });
}

Term ArrayLibrary::strided(Term array, Term step) {
    return tabulated({collected_size((length_of(array) + step - 1) / step)},
                     [&](const Values& at) { return subscripted(array, {at.front() * step}); });
}

Term ArrayLibrary::concatenated(Terms arrays) {
    Shape shape = shape_of(arrays.front());
    for (const Term each : arrays.subspan(1))
        shape.front() = collected_size(shape.front() + length_of(each));
    return tabulated(shape, [&](const Values& at) { return chosen(arrays, at); });
}

// By halves, so that many arrays nest no deeper than a few.
Term ArrayLibrary::chosen(Terms arrays, Values coordinates) {
    if (arrays.size() == 1) return subscripted(arrays.front(), coordinates);
    Context& context = arrays.front().context();
    const Terms first = arrays.first(arrays.size() / 2);
    Term middle = context.index(0);
    for (const Term each : first) middle = collected_size(middle + length_of(each));
    const Term index = coordinates.front();
    const Body then = out_.body([&] { return Values{chosen(first, coordinates)}; });
    coordinates.front() = index - middle;
    const Body otherwise =
        out_.body([&] { return Values{chosen(arrays.subspan(first.size()), coordinates)}; });
    return out_.unnamed(node_,
                        Branch{index < middle, then.term(context), otherwise.term(context)}.term());
}

Term ArrayLibrary::listed(Terms rows) {
    Context& context = rows.front().context();
    const Term count = context.index(std::ssize(rows));
    if (rank_of(rows.front()) == 0 && rows.size() <= most_selected) {
        return tabulated({count}, [&](const Values& at) {
            Term value = rows.back();
            for (int64_t i = std::ssize(rows) - 1; i-- > 0;)
                value = select(eq(at.front(), i), rows[i], value);
            return value;
        });
    }
    Term array = Replicate{count, rows.front()}.term();
    for (int64_t i = 1; i < std::ssize(rows); i++) {
        if (i % most_nested_updates == 0) array = out_.unnamed(node_, array);
        array = With{array, {context.index(i)}, rows[i]}.term();
    }
    return array;
}

Term ArrayLibrary::padded(Term array, Term capacity) {
    Shape shape = shape_of(array);
    const Term length = std::exchange(shape.front(), capacity);
    if (length == capacity) return array;
    const Term zeros = filled(shape, array.context().constant({array.elem(), 0}));
    return Scatter{zeros, Iota{length}.term(), array}.term();
}

// The clamp changes nothing, but gives later loops their bounds.
Term ArrayLibrary::trimmed(Term padded, Term length) {
    out_.limit(length, length_of(padded));
    return slice(padded, {like(length, 0), max(min(length, length_of(padded)), 0)});
}

Values ArrayLibrary::written_out(Term lambda, Terms arguments) {
    const auto [parameters, body] = Function::of(lambda);
    TermMap<Term> meanings;
    for (size_t i = 0; i < parameters.size(); i++) {
        const bool is_named = rank_of(arguments[i]) == 0 || arguments[i].is(Op::Whole);
        meanings[variable_of(parameters[i])] =
            variable_of(is_named ? arguments[i] : out_.unnamed(node_, arguments[i]));
    }
    for (const Term item : body.items) {
        for (const Term binder : binders_of(item))
            meanings[variable_of(binder)] = out_.copy_of(variable_of(binder), meanings);
    }
    const Body copy = Body::of(substitute(body.term(lambda.context()), meanings));
    for (const Term item : copy.items) out_.add(item);
    return copy.results;
}

}  // namespace pleat
