// Stages with their directives read and checked.
#pragma once

#include "core/ir/pipeline.h"

namespace pleat {

// One loop of a definition, outermost first. Its name is the user's, with no stage before it.
struct Dimension {
    std::string name;
    bool is_reduction = false;  // Its iterations are in an order that the program may depend on.
    std::vector<Term> attributes;
    int64_t most_iterations = 0;  // Where a split says so.
    Location scheduled_at;
};

struct Split {
    std::string whole;
    std::string outer;
    std::string inner;
    Term factor;
};

struct ScheduledDefinition {
    Define define;
    std::vector<Dimension> dimensions;
    std::vector<Split> splits;
    std::optional<Location> atomic;
    std::optional<Location> reordered_reduction;
    bool carries = false;
};

// A loop of a stage, by the name of its variable; or the root.
struct Site {
    std::string loop = "root";
    Location where;

    bool is_root() const { return loop == "root"; }
};

struct PrefetchRequest {
    Term array;
    Site site;
    Term distance;
};

struct Stage {
    Term array;
    std::vector<ScheduledDefinition> definitions;
    std::optional<Site> compute;
    std::optional<Site> store;
    std::optional<Site> hoist;
    std::vector<Term> storage;  // Attributes.
    std::vector<PrefetchRequest> prefetches;
};

// Producers first. Raises `Error` at each directive that makes no sense.
std::vector<Stage> scheduled_stages(const Pipeline& pipeline);

// `stage.dimension`.
Term loop_variable(Term stage, std::string_view dimension);

}  // namespace pleat
