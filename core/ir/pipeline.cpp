#include "core/ir/pipeline.h"

#include <algorithm>

namespace pleat {

Location Pipeline::location_of_definition(Term stage, size_t definition) const {
    const auto updates = updated_at.find(stage);
    if (definition == 0 || updates == updated_at.end() || definition > updates->second.size())
        return location_of(stage);
    return updates->second[definition - 1];
}

Location Pipeline::location_of_directive(Term stage, std::string_view directive) const {
    for (const auto* directives : {&schedule, &followed}) {
        for (const Directive& each : *directives) {
            if (each.stage == stage && each.name == directive) return each.where;
        }
    }
    return location_of(stage);
}

const Parameter* Pipeline::parameter(Term array) const {
    for (const auto* group : {&inputs, &outputs}) {
        for (const Parameter& each : *group) {
            if (each.variable == array) return &each;
        }
    }
    return nullptr;
}

bool Pipeline::is_input(Term array) const {
    return std::ranges::any_of(inputs,
                               [&](const Parameter& each) { return each.variable == array; });
}

std::vector<Term> Pipeline::sizes() const {
    std::vector<Term> found;
    for (const Parameter& input : inputs) {
        for (const Term size : input.shape) {
            if (size.is(Op::Var) && !is_input(size) && std::ranges::count(found, size) == 0) {
                found.push_back(size);
            }
        }
    }
    return found;
}

}  // namespace pleat
