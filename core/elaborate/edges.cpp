#include "core/elaborate/edges.h"

namespace pleat {
namespace {

constexpr std::array<std::string_view, 5> edge_names{"repeat_edge", "mirror_edge", "reflect_edge",
                                                     "wrap_edge", "constant_edge"};

Term moved_inside(Edge edge, Term coordinate, Range range) {
    const auto clamped = [&](Term value) { return max(min(value, range.end - 1), range.begin); };
    if (edge == Edge::Repeat || edge == Edge::Constant) return clamped(coordinate);
    const Term period =
        edge == Edge::Wrap ? range.extent() : range.extent() * 2 - (edge == Edge::Reflect ? 2 : 0);
    const Term phase = (coordinate - range.begin) % max(period, 1);
    const Term offset =
        edge == Edge::Wrap ? phase : min(phase, period - (edge == Edge::Mirror ? 1 : 0) - phase);
    // The select frees the inside of the division, and the clamp gives the read its bounds.
    return clamped(select(range.holds(coordinate), coordinate, range.begin + offset));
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
