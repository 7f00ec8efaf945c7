#include "core/ir/arrays.h"

#include <algorithm>

#include "core/term/canonical.h"

namespace pleat {
namespace {

using Layouts = std::vector<Layout>;

Layouts layouts_of_each(Terms values) {
    Layouts all;
    for (const Term value : values) std::ranges::move(layouts_of(value), std::back_inserter(all));
    return all;
}

Layouts stacked(Term size, Layouts rows) {
    for (Layout& each : rows) each.shape.insert(each.shape.begin(), size);
    return rows;
}

Layouts filtered(Layouts arrays) {
    for (Layout& each : arrays) each.shape[0] = {};
    arrays.push_back({Elem::Index, {}});
    return arrays;
}

Layout view_layout(Term view) {
    if (view.is(Op::Whole) || view.is(Op::Reshape))
        return {view.elem(), values_of(view.operands().subspan(1))};
    if (view.is(Op::Iota)) return {Elem::Index, {view[0]}};
    if (view.is(Op::Replicate)) return stacked(view[0], layouts_of(view[1]))[0];
    Shape shape = shape_of(view[0]);
    if (view.is(Op::Transpose)) std::swap(shape[0], shape[1]);
    if (view.is(Op::Slice)) shape[view[1].payload()] = collected_size(view[3] - view[2]);
    if (view.is(Op::At)) shape.erase(shape.begin() + view[1].payload());
    return {view.elem(), shape};
}

Layouts sink_layouts(Term sink, Term width) {
    switch (sink.op()) {
    case Op::Each: return stacked(width, layouts_of(sink[0]));
    case Op::Kept: return filtered(stacked(width, layouts_of_each(sink.operands().subspan(1))));
    case Op::Scattered: return layouts_of(sink[0]);
    case Op::Binned: return stacked(sink[3], layouts_of(sink[1]));
    default: return layouts_of(sink[1]);
    }
}

Layouts branch_layouts(Term branch) {
    Layouts layouts = layouts_of(branch[1]);
    const Layouts others = layouts_of(branch[2]);
    for (size_t i = 0; i < layouts.size(); i++) {
        Shape& shape = layouts[i].shape;
        for (size_t d = 0; d < shape.size(); d++) {
            if (shape[d] != others[i].shape[d])
                shape[d] = select(branch[0], shape[d], others[i].shape[d]);
        }
    }
    return layouts;
}

Layouts call_layouts(Term call) {
    Layouts layouts = layouts_of(call[0]);
    if (!call[0].is(Op::Lambda)) return layouts;
    TermMap<Term> arguments;
    for (size_t i = 0; i < call[0][0].arity(); i++) arguments[call[0][0][i]] = call[i + 1];
    for (Layout& each : layouts) {
        for (Term& size : each.shape) size = substitute(size, arguments);
    }
    return layouts;
}

Type type_of(const Layouts& layouts) {
    return layouts.size() == 1 ? layouts[0].type() : Type(Elem::None);
}

size_t result_count(Term sink) {
    if (sink.is(Op::Kept)) return sink.arity();
    return sink.is(Op::Total) || sink.is(Op::Binned) ? sink[1].arity() : 1;
}

}  // namespace

std::vector<Layout> layouts_of(Term value) {
    if (is_view(value.op())) return {view_layout(value)};
    switch (value.op()) {
    case Op::List: return layouts_of_each(value.operands());
    case Op::Lambda:
    case Op::Body: return layouts_of(value.last());
    case Op::Higher:
    case Op::Scatter:
    case Op::With: return layouts_of(value[0]);
    case Op::Reduce:
    case Op::Running:
    case Op::Repeat: return layouts_of(value[1]);
    case Op::Map: return stacked(shape_of(value[1])[0], layouts_of(value[0]));
    case Op::Scan: return stacked(shape_of(value[2][0])[0], layouts_of(value[1]));
    case Op::Hist: return stacked(value[3], layouts_of(value[1]));
    case Op::Filter: return filtered(layouts_of_each(value.operands().subspan(1)));
    case Op::Accumulate: return layouts_of_each(std::array{value[1], value[0]});
    case Op::Branch: return branch_layouts(value);
    case Op::Apply: return call_layouts(value);
    case Op::Sweep: {
        Layouts all;
        for (const Term sink : Body::of(value[0].last()).results)
            std::ranges::move(sink_layouts(sink, value[1]), std::back_inserter(all));
        return all;
    }
    default: {
        // The sizes of an array variable of a rule have no names.
        Context& context = value.context();
        Shape shape;
        for (int d = 0; d < value.type().rank; d++)
            shape.push_back(context.make(Op::Length, Elem::Index, {value, context.index(d)}));
        return {{value.elem(), shape}};
    }
    }
}

Term collected_size(Term size) {
    return size.arity() == 0 ? size : canonicalised(size);
}

bool is_count(Term operation, size_t result) {
    if (operation.is(Op::Filter)) return result + 1 == operation.arity();
    size_t end = 0;
    for (const Term sink : operation.is(Op::Sweep) ? Body::of(operation[0][1]).results : Values()) {
        end += result_count(sink);
        if (result < end) return sink.is(Op::Kept) && result + 1 == end;
    }
    return false;
}

Shape shape_of(Term value) {
    if (value.is(Op::Whole)) return values_of(value.operands().subspan(1));
    return value.type().is_array() ? layouts_of(value)[0].shape : Shape();
}

Term whole(Term variable, Terms shape) {
    if (shape.empty()) return variable;
    Values operands{variable};
    operands.insert(operands.end(), shape.begin(), shape.end());
    return variable.context().make(Op::Whole, variable.type(), operands);
}

Values binders_for(Term value, const std::function<Term(size_t, Type)>& variable) {
    Layouts layouts = layouts_of(value);
    Values binders(layouts.size());
    for (size_t i = 0; i < layouts.size(); i++) binders[i] = variable(i, layouts[i].type());
    Term count;
    for (size_t i = layouts.size(); i-- > 0;) {
        Shape& shape = layouts[i].shape;
        if (shape.empty()) count = binders[i];
        if (!shape.empty() && !shape[0]) shape[0] = count;
        binders[i] = whole(binders[i], shape);
    }
    return binders;
}

std::string_view result_name(Term value) {
    if (info(value.op()).has(trait::Soac) && !value.is(Op::Sweep)) return info(value.op()).spelling;
    return value.type().is_array() ? "array" : "value";
}

Term array_op(Op op, Terms operands, int64_t payload) {
    Context& context = operands[0].context();
    if (op == Op::Length) return shape_of(operands[0])[operands[1].payload()];
    if (info(op).typing != Typing::Layout) return make(op, operands);
    if (op == Op::Whole) return whole(operands.front(), operands.subspan(1));
    const Elem elem = operands[op == Op::Replicate ? 1 : 0].elem();
    const Term draft = context.make(op, is_view(op) ? elem : Elem::None, operands, payload);
    return context.make(op, type_of(layouts_of(draft)), operands, payload);
}

PLEAT_DEFINE_VIEWS(PLEAT_ARRAY_NODES, array_op)

Term row(Term array, Term index) {
    if (array.is(Op::Replicate)) return array[1];
    return array_op(Op::At, {array, array.context().index(0), index});
}

Term applied(Term function, Terms arguments) {
    if (function.is(Op::Lambda) && !function[1].reads_memory()) {
        TermMap<Term> values;
        for (size_t i = 0; i < arguments.size(); i++) values[function[0][i]] = arguments[i];
        return substitute(function[1], values);
    }
    Values operands{function};
    operands.insert(operands.end(), arguments.begin(), arguments.end());
    return array_op(Op::Apply, operands);
}

Term array_under(Term view) {
    while (is_view(view.op()) && !view.is(Op::Whole)) view = source_of(view);
    const Term variable = variable_of(view);
    return variable.is(Op::Var) && variable.type().is_array() ? variable : Term();
}

Term element(Term view, Values coordinates) {
    for (; !view.is(Op::Whole) && is_view(view.op()); view = source_of(view)) {
        switch (view.op()) {
        case Op::Iota: return coordinates[0];
        case Op::Replicate: coordinates.erase(coordinates.begin()); break;
        case Op::Transpose: std::swap(coordinates[0], coordinates[1]); break;
        case Op::At: coordinates.insert(coordinates.begin() + view[1].payload(), view[2]); break;
        case Op::Slice: {
            Term& coordinate = coordinates[view[1].payload()];
            coordinate = coordinate + view[2];
            break;
        }
        default: {
            Term position = coordinates[0];
            for (size_t d = 1; d < coordinates.size(); d++)
                position = position * view[d + 1] + coordinates[d];
            const Shape shape = shape_of(view[0]);
            coordinates.resize(shape.size());
            for (size_t d = shape.size() - 1; d > 0; position = position / shape[d--])
                coordinates[d] = position % shape[d];
            coordinates[0] = position;
        }
        }
    }
    return coordinates.empty() ? view : read(variable_of(view), coordinates);
}

Term bounds_check(Term index, Term size, std::string_view place) {
    return check(is_below(index, size),
                 "the index {} " + std::string(place) + " is out of bounds: the size is {}",
                 {index, size});
}

Body Body::of(Term body) {
    if (!body.is(Op::Body)) return {{}, {body}};
    return {values_of(body.operands().first(body.arity() - 1)), values_of(body.last().operands())};
}

Term Body::term(Context& context) const {
    if (items.empty() && results.size() == 1) return results[0];
    std::vector<Term> operands = items;
    operands.push_back(list(context, results));
    return context.make(Op::Body, results.size() == 1 ? results[0].type() : Elem::None, operands);
}

Function Function::of(Term lambda) {
    return {values_of(lambda[0].operands()), Body::of(lambda[1])};
}

Term Function::term(Context& context) const {
    const Term inside = body.term(context);
    return context.make(Op::Lambda, inside.type(), {list(context, parameters), inside});
}

Term binding(Terms binders, Term value) {
    Context& context = value.context();
    return context.make(Op::Bind, Elem::Statement, {list(context, binders), value});
}

Sweep Sweep::of(Term item) {
    Function function = Function::of(item[1][0]);
    Sweep sweep{function.parameters[0], item[1][1], std::move(function.body.items), {}};
    Terms binders = binders_of(item);
    for (const Term sink : function.body.results) {
        const size_t count = result_count(sink);
        sweep.sinks.push_back({sink, values_of(binders.first(count))});
        binders = binders.subspan(count);
    }
    return sweep;
}

Term Sweep::item() const {
    Context& context = index.context();
    Function function{{index}, {items, {}}};
    Values binders;
    for (const Sink& sink : sinks) {
        function.body.results.push_back(sink.term);
        binders.insert(binders.end(), sink.binders.begin(), sink.binders.end());
    }
    const Type type = binders.size() == 1 ? binders[0].type() : Elem::None;
    return binding(binders, context.make(Op::Sweep, type, {function.term(context), width}));
}

Values updated_by(Term value) {
    switch (value.op()) {
    case Op::With:
    case Op::Scattered: return {value[0]};
    case Op::Accumulate: return {value[1]};
    case Op::Repeat: return values_of(value[1].operands());
    default: return {};
    }
}

bool has_effect(Term term) {
    int open = 0;
    TermSet accumulators;
    for (const Term each : post_order(term, [](Term part) { return part.contains(Op::AddInto); })) {
        if (each.is(Op::AddInto)) open += accumulators.insert(each[0][0]).second ? 1 : 0;
        if (each.is(Op::Accumulate)) open -= static_cast<int>(accumulators.count(each[0][0][0][0]));
    }
    return open > 0;
}

Term with_scalars_changed(Term term, const std::function<Term(Term)>& change) {
    if (term.is(Op::Whole)) return term;
    if (!is_array_op(term.op()) && !term.is(Op::List) && !term.is(Op::Check)) return change(term);
    Values operands = values_of(term.operands());
    for (size_t i = 0; i < operands.size(); i++) {
        const bool is_binder =
            i == 0 && (term.is(Op::Lambda) || term.is(Op::Bind) || term.is(Op::Emit));
        const bool is_dimension = i == 1 && (term.is(Op::Slice) || term.is(Op::At));
        if (!is_binder && !is_dimension) operands[i] = with_scalars_changed(operands[i], change);
    }
    return with_operands(term, operands);
}

size_t count_soacs(Term body) {
    TermMap<size_t> counts;
    for (const Term each : post_order(body, [](Term part) { return part.contains(Op::Sweep); })) {
        size_t count = info(each.op()).has(trait::Soac) ? 1 : 0;
        for (const Term operand : each.operands()) count += counts[operand];
        counts[each] = count;
    }
    return counts[body];
}

}  // namespace pleat
