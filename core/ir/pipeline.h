#pragma once

#include <string>

#include "core/ir/statement.h"
#include "core/ir/tuples.h"
#include "core/support/diagnostic.h"
#include "core/term/traverse.h"

namespace pleat {

enum class Level : uint8_t {
    Arrays,  // Stages and their updates, with a schedule.
    Loops,   // Loops over regions of arrays: realize, produce, consume, provide.
    Flat,    // Memory: allocate, load, store.
};
inline constexpr std::array<std::string_view, 3> level_names{"arrays", "loops", "flat"};
inline std::string_view name_of(Level level) {
    return level_names[static_cast<size_t>(level)];
}

// An input or output. Every output is an array, possibly of no dimensions.
struct Parameter {
    Term variable;
    std::vector<Term> shape;
};

// One step of a schedule, as written.
struct Directive {
    Term stage;
    int definition = -1;  // 0 is the stage's first definition, 1 its first update, and -1 all.
    std::string name;
    std::vector<Term> arguments;  // The name of a loop or dimension is an `index` variable.
    Location where;
    Term version{};  // If it follows a `specialize` on its line, the condition of that version.
};

struct SourceMap;

struct Pipeline {
    std::string name;
    Level level = Level::Arrays;
    std::vector<Parameter> inputs;
    std::vector<Parameter> outputs;
    Term body;
    std::vector<Directive> schedule;
    // How much of an array operation is worth handing to another thread, in operators evaluated.
    int64_t chunk_work = 1 << 19;

    // Where the pipeline and each of its arrays were declared, if they came from text.
    Location where;
    TermMap<Location> declared_at;
    TermMap<std::vector<Location>> updated_at;
    std::vector<Directive> followed;        // The schedule, once it has become loops.
    std::shared_ptr<SourceMap> source_map;  // May be null.

    Context& context() const { return body.context(); }
    Location location_of(Term array) const {
        const auto found = declared_at.find(array);
        return found == declared_at.end() ? where : found->second;
    }
    // Each falls back on the stage's own place. Definitions are numbered as in a directive.
    Location location_of_definition(Term stage, size_t definition) const;
    Location location_of_directive(Term stage, std::string_view directive) const;
    // Null if the array is neither an input nor an output.
    const Parameter* parameter(Term array) const;
    bool is_input(Term array) const;
    // The size variables, in the order in which the inputs' shapes bind them.
    std::vector<Term> sizes() const;
};

}  // namespace pleat
