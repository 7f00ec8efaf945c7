// Which items of a body in combined form must come before which.
#pragma once

#include "passes/arrays/normalise.h"

namespace pleat {

// The variables that a term mentions.
struct Mentioned {
    std::vector<Term> variables;  // Each once, in a fixed order.
    TermSet elsewhere;            // Those that it mentions other than at the index asked about.
    std::vector<Term> indexed;    // The arrays that it reads at coordinates that follow that index.
    std::vector<Term> updated;    // The arrays of which it makes a changed version.
    bool counts = false;          // Whether it uses the index other than as a coordinate.
};
// A mention "at the index" is of the row or element that the index alone selects.
Mentioned mentioned_in(Term term, Term index = {});

enum class Dependence : uint8_t {
    Elementwise,  // Iteration i of one sweep needs only what iteration i of another makes.
    Finished,     // Needs a result that only the end of a sweep gives, such as a total.
    Indexed,      // Needs other elements of a result than the one at its own index.
    OtherWidth,
    Unswept,  // One of the two is no sweep.
    Update,   // Updates an array that the other reads.
    Check,    // May rely on a check.
};

struct Edge {
    size_t from;
    size_t to;
    Dependence kind;
    Term through;  // The variable; null for a check.
};

class Graph {
public:
    // Sizes are compared under the facts in scope, and those that the body's checks add.
    Graph(Compilation& compilation, const Body& body);

    struct Node {
        Term item;
        Mentioned mentioned;
        std::vector<Edge> before;
        std::vector<Edge> after;
        bool is_sweep = false;
        bool is_result = false;  // The body's results mention it.
        size_t width = 0;        // Sweeps with the same number here have equal widths.
    };
    std::vector<Node> nodes;

    // Whether an array that the node mentions is updated after it, up to and by the other.
    bool is_updated_between(size_t node, size_t other) const;

private:
    struct Source {
        size_t node;
        bool is_mapped;
    };

    void add(Term item);
    void link(size_t from, Dependence kind, Term through);
    size_t width_class(const Node& node);

    Compilation& compilation_;
    TermMap<Source> sources_;
    TermMap<std::vector<size_t>> readers_;  // Since the array was last updated.
    TermMap<std::vector<size_t>> sweeps_over_;
    TermMap<std::vector<size_t>> updates_;
    TermSet overwritten_;  // Accumulators, all of whose uses keep their order.
    TermMap<size_t> widths_;
    std::optional<size_t> last_check_;
};

// The variable by which a `Bind` is found in the text.
inline Term subject_of(Term item) {
    return binders_of(item).empty() ? item : variable_of(binders_of(item).front());
}

// What to call each item in a remark: an output that it computes, or else its first result.
class Labels {
public:
    explicit Labels(const Pipeline& pipeline) : Labels({}, top_level(pipeline)) {}
    // Those, and the outputs of the body.
    Labels(Labels known, const Body& body);
    std::string_view of(Term variable) const;
    std::string of_item(Term item) const;

private:
    Labels() = default;

    TermMap<Term> outputs_;
};

}  // namespace pleat
