#include "core/dialect/dialect.h"

#include <algorithm>
#include <cctype>

#include "core/elaborate/elaborate.h"

namespace pleat {

Term poison_of(Term variable) {
    return variable.context().variable(std::string(variable.name()) + "'poison", Elem::Bool);
}

Term result_variable(Context& context, Elem type) {
    return context.variable("result", type);
}

bool Declaration::takes_bits(size_t position) const {
    return kind != Kind::Operator &&
           is_constant_name(typings.front().parameters.at(position).name());
}

const Declaration* Dialect::find(std::string_view name) const {
    const auto found = std::ranges::find(declarations, name, &Declaration::name);
    return found == declarations.end() ? nullptr : &*found;
}

std::vector<std::string> Dialect::flag_names(FlagSet set) const {
    std::vector<std::string> names;
    for (size_t i = 0; i < flags.size(); i++) {
        if ((set >> i & 1) != 0) names.push_back(flags[i]);
    }
    return names;
}

std::string Dialect::spelling(const Declaration& declaration, FlagSet set) const {
    std::string text = declaration.name;
    for (const std::string& flag : flag_names(set)) text += "." + flag;
    return text;
}

std::string enumerator_for(std::string_view name) {
    std::string text;
    bool starts_word = true;
    for (const char c : name) {
        const bool is_break = c == '.' || (c == '_' && !text.empty());
        if (!is_break) text += starts_word ? static_cast<char>(std::toupper(c)) : c;
        starts_word = is_break;
    }
    return text;
}

std::vector<size_t> DialectInstance::occurrences(size_t root) const {
    std::vector<size_t> counts(parts.size());
    counts[root] = 1;
    for (size_t i = root + 1; i-- > 0;) {
        for (const size_t operand : parts[i].operands)
            counts[operand] = std::min<size_t>(counts[operand] + counts[i], UINT32_MAX);
    }
    return counts;
}

std::vector<bool> DialectInstance::strict_parts() const {
    std::vector<bool> is_strict(parts.size());
    is_strict[pattern] = true;
    for (size_t i = pattern + 1; i-- > 0;) {
        for (size_t position = 0; is_strict[i] && position < parts[i].operands.size(); position++) {
            const Meaning& meaning = parts[i].meaning();
            if (std::ranges::count(meaning.strict, meaning.parameters[position]) > 0)
                is_strict[parts[i].operands[position]] = true;
        }
    }
    return is_strict;
}

}  // namespace pleat
