// The variables of a stage's loops are named after the stage.
#include <fmt/format.h>

#include "passes/stages/schedule.h"

namespace pleat {
namespace {

void add_loop_names(const ScheduledDefinition& definition, std::vector<std::string>& names) {
    for (const Dimension& each : definition.dimensions) names.push_back(each.name);
    for (const Term each : definition.define.coordinates) {
        for (const char* end : {"begin", "end"})
            names.push_back(fmt::format("{}.{}", each.name(), end));
    }
    for (const ScheduledDefinition& each : definition.versions) add_loop_names(each, names);
}

}  // namespace

Term loop_variable(Term stage, std::string_view dimension) {
    return stage.context().variable(fmt::format("{}.{}", stage.name(), dimension));
}

void require_distinct_loops(const Pipeline& pipeline, const std::vector<Stage>& stages) {
    TermMap<Term> owners;
    for (const Term each : free_variables(pipeline.body)) owners[each] = each;
    for (const Term each : pipeline.sizes()) owners[each] = each;
    for (const Parameter& each : pipeline.inputs) owners[each.variable] = each.variable;
    for (const Stage& stage : stages) {
        std::vector<std::string> names;
        for (const ScheduledDefinition& each : stage.definitions) add_loop_names(each, names);
        for (const std::string& name : names) {
            const auto& [loop, owner] =
                *owners.try_emplace(loop_variable(stage.array, name), stage.array).first;
            if (owner == stage.array) continue;
            throw Error(stage.definitions.front().where,
                        fmt::format("the loops of '{}' need the name '{}', which is in use",
                                    stage.array.name(), loop.name()),
                        fmt::format("rename the loop, or '{}'", owner.name()));
        }
    }
}

}  // namespace pleat
