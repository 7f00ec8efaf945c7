#include "passes/arrays/fusion.h"

#include <algorithm>

namespace pleat {

bool is_plain_map(Term item) {
    if (!binds_result_of(item, Op::Sweep)) return false;
    const Sweep sweep = Sweep::of(item);
    return std::ranges::all_of(sweep.sinks,
                               [](const Sweep::Sink& sink) { return sink.term.is(Op::Each); }) &&
           std::ranges::none_of(sweep.items,
                                [](Term each) { return binds_result_of(each, Op::Running); }) &&
           !has_effect(item);
}

void add_iteration(const Sweep& sweep, Term index, std::vector<Term>& items) {
    if (sweep.index != index) items.push_back(binding(sweep.index, index));
    items.insert(items.end(), sweep.items.begin(), sweep.items.end());
    for (const auto& [sink, binders] : sweep.sinks) {
        if (const auto each = Each::match(sink))
            items.push_back(every_row(binders.front(), each->value));
    }
}

Term every_row(Term array, Term row) {
    return binding(array, Replicate{length_of(array), row}.term());
}

Term new_row(Term array) {
    const Shape shape = shape_of(array);
    const Layout layout{array.elem(), {shape.begin() + 1, shape.end()}};
    return whole(array.context().fresh(variable_of(array).name(), layout.type()), layout.shape);
}

Term guarded(Term condition, const Body& body) {
    Context& context = condition.context();
    Body otherwise;
    for (const Term result : body.results) {
        const auto [elem, shape] = layout_of(result);
        otherwise.results.push_back(filled(shape, context.constant({elem, 0})));
    }
    return Branch{condition, body.term(context), otherwise.term(context)}.term();
}

}  // namespace pleat
