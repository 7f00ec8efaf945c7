// Most expressions that a compiler asks about are plain `index` arithmetic and comparisons, whose
// types need no inference. This reads those in one pass, and makes one node for a whole sum.
#pragma once

#include "core/ir/canonical.h"
#include "core/syntax/tree.h"

namespace pleat {

class IndexReader {
public:
    IndexReader(Context& context, const Tree& tree) : context_(context), tree_(tree), canonical_(context) {}

    // Null for any other expression, right or wrong, which is then the Elaborator's to read.
    Term read(NodeId root);

private:
    // A sum that is still open: the summands from `first` up to those of the next value, and a
    // constant. A condition is a single summand.
    struct Value {
        uint32_t first;
        bool is_condition;
        int64_t constant;
    };

    bool step(NodeId node);
    Term variable(std::string_view name);
    bool call(NodeId node);
    bool operate(Op op, bool is_reversed);
    bool multiply();
    bool scale_top(int64_t factor);
    void push(Term term);
    Term pop();

    Context& context_;
    const Tree& tree_;
    Canonicaliser canonical_;
    std::vector<Value> values_;
    std::vector<Summand> summands_;
    std::array<std::pair<std::string_view, Term>, 32> recent_;
};

}  // namespace pleat
