#include "passes/loops/spills.h"

#include <fmt/format.h>

#include <algorithm>

#include "passes/analysis/footprint.h"

namespace pleat {

std::vector<Term> Spills::own(const Produce& produce) {
    std::vector<Term> spillers(produce.region.size());
    const std::vector<Touch> writes =
        footprint(compilation_, produce.body, produce.array, Accesses::Writes);
    for (size_t d = 0; d < spillers.size(); d++) {
        if (!stays_within(compilation_, writes, d, produce.variables[d]))
            spillers[d] = produce.array;
    }
    return spillers;
}

std::vector<Term> Spills::inner(const Produce& produce) {
    std::vector<Term> spillers(produce.region.size());
    for (const Term each : find_all(produce.body, Op::Produce)) {
        for (const size_t rounded : rounded_dimensions(Produce::of(each))) {
            const std::optional<Box> box =
                footprint_box(compilation_, produce.body, array_of(each), Accesses::Writes);
            for (size_t d = 0; box && d < spillers.size(); d++) {
                const Term last = (*box)[rounded].high;
                if (!last || uses(last, produce.variables[d].begin) ||
                    uses(last, produce.variables[d].end))
                    spillers[d] = array_of(each);
            }
        }
    }
    return spillers;
}

// Those in which how far it writes beyond the end depends on where it begins.
const std::vector<size_t>& Spills::rounded_dimensions(const Produce& produce) {
    const auto [entry, is_new] = rounded_.try_emplace(produce.body);
    if (!is_new) return entry->second;
    const std::vector<Touch> writes =
        footprint(compilation_, produce.body, produce.array, Accesses::Writes);
    for (size_t d = 0; d < produce.variables.size(); d++) {
        const Range asked = produce.variables[d];
        const auto follows_start = [&](const Touch& each) {
            return each.box[d].high && uses(each.box[d].high, asked.begin);
        };
        if (std::ranges::any_of(writes, follows_start) &&
            !stays_within(compilation_, writes, d, asked))
            entry->second.push_back(d);
    }
    return entry->second;
}

std::string Spills::objection(Term array, Term spiller) {
    const auto rounds_up = [&](const Directive& each) {
        return each.stage == spiller && !each.arguments.empty() &&
               each.arguments.back() == array.context().variable("round_up");
    };
    const std::vector<Directive>& schedule = compilation_.pipeline.followed;
    const auto request = std::ranges::find_if(schedule, rounds_up);
    if (request == schedule.end()) return "an update writes outside the region that is asked for";
    compilation_.warn(request->where,
                      fmt::format("round_up keeps '{}' from sliding", array.name()));
    return fmt::format("'{}' is rounded up beyond the region that is asked for", spiller.name());
}

}  // namespace pleat
