#include "core/elaborate/edges.h"

namespace pleat {
namespace {

constexpr std::array<std::string_view, 5> edge_names{"repeat_edge", "mirror_edge", "reflect_edge",
                                                     "wrap_edge", "constant_edge"};

// From the start of a range of that length. The ends show in the form of each, which keeps the
// region that is inferred for the source inside them.
Term folded_offset(Edge edge, Term offset, Term length) {
    if (edge == Edge::Wrap) return offset % max(length, 1);
    if (edge == Edge::Reflect)
        return length - 1 - make(Op::Abs, {offset % max(length * 2 - 2, 1) - (length - 1)});
    return length - 1 - make(Op::Abs, {offset % max(length * 2, 1) * 2 - (length * 2 - 1)}) / 2;
}

Term moved_inside(Edge edge, Term coordinate, Range range) {
    if (edge != Edge::Repeat && edge != Edge::Constant) {
        // The select spares the inside a division.
        coordinate =
            select(range.holds(coordinate), coordinate,
                   range.begin + folded_offset(edge, coordinate - range.begin, range.extent()));
    }
    return max(min(coordinate, range.end - 1), range.begin);
}

}  // namespace

std::optional<Edge> edge_named(std::string_view name) {
    const auto* found = std::ranges::find(edge_names, name);
    if (found == edge_names.end()) return std::nullopt;
    return static_cast<Edge>(found - edge_names.begin());
}

Term value_with_edges(Edge edge, Term array, const Region& inside, Terms coordinates,
                      Term outside) {
    std::vector<Term> place(coordinates.begin(), coordinates.end());
    Term is_inside = array.context().truth(true);
    for (size_t d = 0; d < inside.size(); d++) {
        if (!inside[d].begin) continue;
        place[d] = moved_inside(edge, coordinates[d], inside[d]);
        is_inside = both(is_inside, inside[d].holds(coordinates[d]));
    }
    const Term value = read(array, place);
    if (edge != Edge::Constant) return value;
    std::vector<Term> parts(array.context().parts(value.type()).size());
    for (size_t i = 0; i < parts.size(); i++)
        parts[i] = select(is_inside, part(value, i), part(outside, i));
    return tuple(parts);
}

}  // namespace pleat
