// Gives each variable of normalised code a name of its own, and a place in the text.
#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "core/ir/pipeline.h"

namespace pleat {

class Namer {
public:
    explicit Namer(Pipeline& pipeline) : pipeline_(pipeline) {}

    // The model itself, the first time.
    Term variable(Term model, Type type) {
        const Term variable = taken_.insert(model).second && model.type() == type
                                  ? model
                                  : model.context().fresh(model.name(), type);
        taken_.insert(variable);
        const bool has_place = pipeline_.declared_at.contains(model);
        if (variable != model || !has_place)
            pipeline_.declared_at[variable] = pipeline_.location_of(has_place ? model : nearest_);
        return variable;
    }

    // What the work makes or refuses is placed at the variable, if that has a place.
    auto near(Term variable, const auto& work) {
        const Term outer = nearest_;
        if (variable && pipeline_.declared_at.contains(variable)) nearest_ = variable;
        auto result = work();
        nearest_ = outer;
        return result;
    }

    [[noreturn]] void fail(const std::string& message, const std::string& hint = "") const {
        throw Error(pipeline_.location_of(nearest_), message, hint);
    }

private:
    Pipeline& pipeline_;
    boost::unordered_flat_set<Term, std::hash<Term>> taken_;
    Term nearest_ = pipeline_.context().index(0);
};

}  // namespace pleat
