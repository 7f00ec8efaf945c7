#pragma once

#include <string_view>

namespace pleat {

// The shipped ruleset that a user's ruleset joins: `pleat.NAME` joins NAME, and `simplify` its
// namesake. Empty for any other, so that shipping a new ruleset captures nobody's own.
constexpr std::string_view joined_ruleset(std::string_view name) {
    constexpr std::string_view prefix = "pleat.";
    if (name.starts_with(prefix)) return name.substr(prefix.size());
    return name == "simplify" ? name : "";
}

// A shipped ruleset called OWNER.STEP relies on how its owner applies it. So it takes no additions,
// and is no pass of its own.
constexpr bool is_step(std::string_view shipped_name) {
    return shipped_name.find('.') != std::string_view::npos;
}

// The passes' simplifier runs these two as one.
constexpr bool run_together(std::string_view a, std::string_view b) {
    const auto simplifies = [](std::string_view name) {
        return name == "simplify" || name == "statements";
    };
    return a == b || (simplifies(a) && simplifies(b));
}

}  // namespace pleat
