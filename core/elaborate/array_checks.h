// What the sizes and indices of array expressions must satisfy. Sizes that the arguments decide are
// put to the oracle. Whatever else could go wrong at run time becomes a `check` item.
#pragma once

#include "core/elaborate/array_writer.h"
#include "core/reason/oracle.h"

namespace pleat {

class SizeChecks {
public:
    SizeChecks(const Elaborator& names, BodyWriter& out) : names_(names), out_(out) {}

    Facts& facts() { return oracle_.facts(); }

    void same_size(NodeId node, Term wanted, Term given);
    void same_shapes(NodeId node, Terms wanted, Terms given);
    // No size of the results may mention a variable that the writer made after it was that old.
    void regular(NodeId node, Terms results, size_t age) const;

    void requirement(NodeId node, Term condition);
    void not_negative(NodeId node, Term size);
    void positive(NodeId node, std::string_view what, Term value);
    void fits(NodeId node, Term length, Term capacity);
    void runs_forward(NodeId node, Range range);
    // The message names the array, if one is given and has a name.
    void index(NodeId node, Term index, Term size, Term array = {});
    void slice(NodeId node, Range range, Term size, Term array);
    void reshape(NodeId node, const Shape& had, const Shape& wanted);

private:
    void add(NodeId node, Term check) { out_.add(names_.placed(node, check)); }
    std::string place(NodeId node, Term array = {});

    const Elaborator& names_;
    BodyWriter& out_;
    Oracle oracle_;
    std::vector<uint32_t> line_ends_;
};

}  // namespace pleat
