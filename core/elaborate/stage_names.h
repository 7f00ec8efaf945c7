// What names mean among stages: in the body of a pipeline, or in one call of a stage function.
#pragma once

#include <map>
#include <set>

#include "core/elaborate/array_reader.h"

namespace pleat {

// What every scope of one program shares.
struct StageProgram {
    Pipeline& pipeline;
    Elaborator& top;  // Knows each stage by its full name.
    ArrayReader& arrays;

    std::vector<Term> items{};
    std::map<std::string_view, NodeId> defs{};
    std::map<std::string_view, NodeId> stage_functions{};
    std::vector<std::string_view> constants{};
    std::set<std::string, std::less<>> promised{};  // Names of results that are being made.
    std::vector<Term> reductions{};                 // The stages that inline reductions made.
    // The parts of each stage that have been `undef` so far, and so have no type yet.
    TermMap<std::map<size_t, NodeId>> untyped{};
    size_t definitions = 0;
    size_t steps = 0;
    int call_depth = 0;

    // Adds a definition, an update or a check, which stands at the node.
    void add(NodeId node, Term item);
    // Counts one more step of a `const for` or a call. Raises `Error` past the limit.
    void step(NodeId node);
    // Whether the call is of a stage function or an edge condition.
    bool makes_stages(NodeId call) const;
    const Parameter* output_named(std::string_view name) const;
    bool is_taken(std::string_view name) const;
    // The hint itself, unless it is taken.
    std::string unused_name(std::string_view hint) const;
    Term array_variable(NodeId node, std::string_view name, Type element, size_t rank) const;
};

// Stages that are told apart by a number, as in `g[2][y, x]`.
using Family = std::map<int64_t, Term>;

class StageNames {
public:
    // Full names are the prefix and then the name, except for those in `results`.
    StageNames(StageProgram& program, Elaborator& names, std::string prefix = "",
               std::map<std::string_view, std::string> results = {})
        : program(program),
          names(names),
          prefix_(std::move(prefix)),
          results_(std::move(results)) {}

    StageProgram& program;
    Elaborator& names;
    std::map<std::string_view, Family> families;
    std::map<std::string_view, std::vector<Term>> runs;  // The coordinates that `k...` stands for.

    // Whether the stage was defined before this function was called.
    bool is_callers(Term stage) const;
    bool has_meaning(std::string_view name) const;
    void require_new(NodeId word) const;
    // A coordinate or a counter keeps its name, unless the pipeline has another use for that.
    Term new_variable(std::string_view name) const;
    Term bind_variable(NodeId word);
    std::vector<Term> bind_run(NodeId word, size_t count);
    void bind_value(NodeId word, Term value);
    // The coordinates and counters that are bound, outermost first.
    std::vector<Term> variables() const;
    // Variables, runs and values are unbound in the reverse of their order.
    size_t depth() const { return bound_.size(); }
    void unbind_to(size_t depth);

    int64_t constant(NodeId node, Elem elem = Elem::Index);
    int64_t constant(NodeId node, Term value) const;
    // Calls `read` for the block of a `const if` that holds, or for each turn of a `const for`.
    void expand(NodeId node, const std::function<void(NodeId block)>& read);

    // A stage is named by a word, or by `family[number]`.
    bool is_member(NodeId node) const;
    Term member(NodeId node, int64_t number) const;
    // Null if the name has no meaning yet.
    Term find(NodeId name);
    Term stage(NodeId name);
    // The full name of a stage that is about to be defined. Raises `Error` if it is in use.
    std::string claim(NodeId name);
    void define(NodeId name, Term stage);

private:
    struct Bound {
        std::string_view name;
        std::vector<Term> variables;
    };

    bool is_pipeline() const { return &names == &program.top; }
    int64_t number_of(NodeId member);

    const Tree& tree_ = names.tree();
    size_t items_before_ = program.items.size();
    std::string prefix_;
    std::map<std::string_view, std::string> results_;
    std::vector<Bound> bound_;
};

// In post-order, with the root last.
std::vector<NodeId> subtree(const Tree& tree, NodeId root);

}  // namespace pleat
