#include "core/term/type.h"

#include <array>
#include <charconv>

namespace pleat {

std::vector<Elem> ElemSet::members() const {
    std::vector<Elem> found;
    for (int i = 0; i <= static_cast<int>(Elem::None); i++) {
        if (has(static_cast<Elem>(i))) found.push_back(static_cast<Elem>(i));
    }
    return found;
}

std::string_view name_of(Elem elem) {
    static constexpr std::array<std::string_view, 15> names{
        "bool", "index", "i8",  "i16", "i32",   "i64",       "u8",     "u16",
        "u32",  "u64",   "f32", "f64", "tuple", "statement", "nothing"};
    return names[static_cast<int>(elem)];
}

std::string name_of(Type type) {
    std::string name(name_of(type.elem));
    if (type.is_vector()) name += "x" + std::to_string(type.lanes);
    return type.is_array() ? "array of " + name : name;
}

std::optional<Type> type_named(std::string_view name) {
    for (int i = 0; scalars.has(static_cast<Elem>(i)); i++) {
        const auto elem = static_cast<Elem>(i);
        if (!name.starts_with(name_of(elem))) continue;
        const std::string_view rest = name.substr(name_of(elem).size());
        if (rest.empty()) return elem;
        int lanes = 0;
        const char* end = rest.data() + rest.size();
        if (rest[0] == 'x' && std::from_chars(rest.data() + 1, end, lanes).ptr == end &&
            lanes > 1 && lanes <= max_lanes) {
            return Type(elem, lanes);
        }
    }
    return std::nullopt;
}

std::optional<ElemSet> class_named(std::string_view name) {
    if (name == "int") return signed_ints;
    if (name == "uint") return unsigned_ints;
    if (name == "float") return floats;
    const std::optional<Type> type = type_named(name);
    if (!type || type->is_vector()) return std::nullopt;
    return ElemSet{type->elem};
}

}  // namespace pleat
