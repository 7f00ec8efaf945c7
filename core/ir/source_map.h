// Where in a program's text each access and each check comes from, for errors at run time.
#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

struct SourceMap {
    struct Access {
        Term element;  // A `Read`, also for the target of an assignment.
        Location where;
    };
    struct Origin {
        Term check;
        Location where;
    };

    Term written;  // The body before any pass.
    std::vector<Access> accesses;
    std::vector<Origin> checks;
    // The checks that keep accesses inside an array, with that array.
    std::vector<std::pair<Term, Term>> bounds_checks;

    // Each gives the check back.
    Term placed(Term check, Location where) {
        checks.push_back({check, std::move(where)});
        return check;
    }
    Term guarding(Term check, Term array) {
        bounds_checks.emplace_back(check, array);
        return check;
    }
};

// Copies of a pipeline share it.
inline SourceMap& source_map_of(Pipeline& pipeline) {
    if (!pipeline.source_map) pipeline.source_map = std::make_shared<SourceMap>();
    return *pipeline.source_map;
}

}  // namespace pleat
