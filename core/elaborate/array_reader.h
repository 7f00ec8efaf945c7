// The array code at the top level of a program. Each item is typed, then desugared, and its names
// are given a meaning for stages too.
#pragma once

#include "core/elaborate/array_desugar.h"
#include "core/ir/pipeline.h"

namespace pleat {

class ArrayReader {
public:
    explicit ArrayReader(Elaborator& names) : names_(names), tree_(names.tree()) {}

    // Whether only this reader can read the expression.
    bool is_about_arrays(NodeId root) { return top_.is_about_arrays(names_, root); }
    const ArrayNames& top() const { return top_; }
    bool has_meaning(std::string_view name) const { return top_.has(name); }
    // The variables that the text names, and where.
    const TermMap<Location>& declared() const { return out_.declared; }

    // Keeps inner variables from taking a name that the top level uses.
    void reserve(std::string_view name) { out_.reserve(name); }
    void avoid(Term variable) { out_.avoid(variable); }
    bool has_made(std::string_view name) const { return out_.has_made(name); }
    void add_parameter(const Parameter& parameter, bool is_input);
    void assume(Term requirement);

    void read_function(NodeId definition);
    // Each gives the items that do the work.
    std::vector<Term> read_let(NodeId pattern, NodeId value);
    std::vector<Term> read_outputs(NodeId pattern, const std::vector<Parameter>& outputs,
                                   NodeId value);
    std::vector<Term> read_check(NodeId check);
    // A stage's definition or `let`, with each read of an array of tuples as reads of its parts.
    Term with_parts(Term definition) const;

private:
    void publish(NodeId word, const Values& values);

    Elaborator& names_;
    const Tree& tree_;
    ArrayNames top_;
    BodyWriter out_{names_};
    SizeChecks checks_{names_, out_};
    ArrayDesugarer terms_{names_, top_, out_, checks_};
    TermMap<Values> tuple_arrays_;
};

}  // namespace pleat
