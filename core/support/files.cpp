#include "core/support/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "core/support/diagnostic.h"

namespace pleat {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path, size_t limit) {
    std::ifstream in(path, std::ios::binary);
    std::string content;
    for (std::array<char, 1 << 16> chunk; in && content.size() <= limit;) {
        in.read(chunk.data(), chunk.size());
        content.append(chunk.data(), in.gcount());
    }
    if (content.size() > limit) {
        throw Error(
            fmt::format("{} is larger than the limit of {} MiB", path.string(), limit >> 20));
    }
    if (!in.eof())
        throw Error(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
    return content;
}

void write_file(const fs::path& path, std::string_view content) {
    std::error_code failure;
    // A device or pipe cannot be replaced, and a link should stay a link.
    const bool in_place = fs::exists(path, failure) && !fs::is_regular_file(path, failure);
    const fs::path target = in_place ? path : fs::weakly_canonical(path, failure);
    const fs::path draft =
        in_place ? path : fs::path(fmt::format("{}.{}~", target.string(), getpid()));
    std::ofstream out(draft, std::ios::binary);
    out << content;
    out.close();
    if (const fs::file_status old = fs::status(target, failure); fs::is_regular_file(old))
        fs::permissions(draft, old.permissions(), failure);
    if (out && (in_place || std::rename(draft.c_str(), target.c_str()) == 0)) return;
    const std::string reason = std::strerror(errno);
    if (!in_place) fs::remove(draft, failure);
    throw Error(fmt::format("cannot write {}: {}", path.string(), reason));
}

}  // namespace pleat
