#include "passes/arrays/elements.h"

#include <stdexcept>

#include "core/compile/steps.h"

namespace pleat {
namespace {

// Null if no rule takes the row out of its view.
Term resolved(Term row) {
    return rewritten_once(step_rules("combine.elements"), row);
}

// A view, and the coordinates that are still to be applied to it.
struct Selection {
    Term view;
    Values coordinates;

    void take_row() {
        if (coordinates.empty()) throw std::logic_error("no rule gives an element of this view");
        view = row(view, coordinates.front());
        coordinates.erase(coordinates.begin());
    }

    void enter(const At& at) {
        coordinates.insert(coordinates.begin() + at.dimension.payload(), at.index);
        view = at.array;
    }

    // Through the position in row-major order.
    void enter(const Reshape& reshape) {
        Term position = coordinates.front();
        for (size_t d = 1; d < coordinates.size(); d++)
            position = position * reshape.sizes[d] + coordinates[d];
        const Shape shape = shape_of(view = reshape.array);
        coordinates.resize(shape.size());
        for (size_t d = shape.size() - 1; d > 0; position = position / shape[d--])
            coordinates[d] = position % shape[d];
        coordinates.front() = position;
    }

    void enter_by_rule() {
        // A slice of an inner dimension is a slice of each row.
        if (const auto part = Slice::match(view)) {
            view = part->array;
            for (int64_t d = 0; d < part->dimension.payload(); d++) take_row();
            view = slice(view, part->range);
        }
        Term inner;
        for (; !inner; inner = resolved(view)) take_row();
        view = inner;
    }
};

}  // namespace

Term element(Term view, Values coordinates) {
    Selection place{view, std::move(coordinates)};
    while (is_view(place.view.op()) && !place.view.is(Op::Whole)) {
        if (const auto at = At::match(place.view)) {
            place.enter(*at);
        } else if (const auto reshape = Reshape::match(place.view)) {
            place.enter(*reshape);
        } else {
            place.enter_by_rule();
        }
    }
    return place.coordinates.empty() ? place.view
                                     : read(variable_of(place.view), place.coordinates);
}

Term place_at(Term view, Term index) {
    if (rank_of(view) == 1) return element(view, {index});
    const Term written = row(view, index);
    const Term simpler = resolved(written);
    return simpler ? simpler : written;
}

}  // namespace pleat
