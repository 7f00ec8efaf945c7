#include "core/ir/tuples.h"

#include "core/ir/statement.h"
#include "core/term/traverse.h"

namespace pleat {
namespace {

constexpr std::string_view part_marker = ".part";

}  // namespace

std::string part_name(std::string_view name, size_t part, size_t parts) {
    std::string text(name);
    return parts == 1 ? text : text.append(part_marker).append(std::to_string(part));
}

std::vector<Term> part_variables(Term array) {
    if (array.elem() != Elem::Tuple) return {array};
    const std::vector<Elem> elems = array.context().parts(array.type());
    std::vector<Term> parts(elems.size());
    for (size_t i = 0; i < parts.size(); i++)
        parts[i] = array.context().variable(part_name(array.name(), i, parts.size()),
                                            Type(elems[i]).array(array.type().rank));
    return parts;
}

std::string argument_name(Term variable) {
    std::string name(variable.name());
    const size_t marker = name.rfind(part_marker);
    return marker == std::string::npos ? name : name.replace(marker, part_marker.size(), ".");
}

Term with_reads_split(Term term) {
    return transform(term, Op::Part, [](Term each) {
        const auto [tuple, number] = TuplePart::of(each);
        if (!tuple.is(Op::Read)) return part(tuple, number);
        return read(part_variables(array_of(tuple))[number], coordinates_of(tuple));
    });
}

}  // namespace pleat
