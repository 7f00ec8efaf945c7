// Most expressions that a compiler asks about are plain `index` arithmetic and comparisons, whose
// types need no inference. This reads those in one pass, straight into canonical form.
#pragma once

#include "core/syntax/tree.h"
#include "core/term/canonical.h"

namespace pleat {

class IndexReader {
public:
    IndexReader(Context& context, const Tree& tree)
        : context_(context), tree_(tree), canonical_(context) {}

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

    // Compilers repeat whole bounds within and between their questions.
    struct KnownCall {
        std::string_view text;
        uint32_t nodes = 0;
        Term term;
    };

    KnownCall& entry_for(uint32_t begin);
    uint32_t recall(NodeId word);
    bool step(NodeId node);
    Term variable(std::string_view name);
    bool call(NodeId node);
    bool operate(Op op, bool is_reversed);
    bool add();
    bool multiply();
    bool scale_top(int64_t factor);
    void push(Term term);
    Term pop();

    Context& context_;
    const Tree& tree_;
    Canonicaliser canonical_;
    std::array<KnownCall, 256> calls_;
    std::vector<Value> values_;
    std::vector<Summand> summands_;
    std::array<std::pair<std::string_view, Term>, 32> recent_;
};

}  // namespace pleat
