#include "core/support/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>

#include "core/support/diagnostic.h"

namespace pleat {
namespace {

namespace fs = std::filesystem;

constexpr int most_links = 40;

int checked(ssize_t status) {
    if (status < 0) throw std::system_error(errno, std::generic_category());
    return static_cast<int>(status);
}

void write_all(int descriptor, std::string_view content) {
    while (!content.empty()) {
        const ssize_t count = write(descriptor, content.data(), content.size());
        if (count >= 0 || errno != EINTR) content.remove_prefix(checked(count));
    }
}

void write_and_close(int descriptor, std::string_view content) {
    try {
        write_all(descriptor, content);
    } catch (const std::system_error&) {
        close(descriptor);
        throw;
    }
    checked(close(descriptor));
}

// 1 for `/proc/self/fd/1`, which is where `/dev/stdout` leads.
std::optional<int> descriptor_named(const fs::path& path) {
    std::error_code failure;
    if (!fs::equivalent(path.parent_path(), "/proc/self/fd", failure)) return std::nullopt;
    const std::string name = path.filename();
    int descriptor = -1;
    std::from_chars(name.data(), name.data() + name.size(), descriptor);
    return descriptor;
}

// Where the links lead, whether or not anything is there.
fs::path followed(fs::path path) {
    for (int count = 0; !descriptor_named(path) && fs::is_symlink(path); count++) {
        if (count == most_links) throw std::system_error(ELOOP, std::generic_category());
        path = path.parent_path() / fs::read_symlink(path);
    }
    return path;
}

// While it lives, a signal that would end the process waits.
class SignalsHeld {
public:
    SignalsHeld() {
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before_);
    }
    ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
    SignalsHeld(const SignalsHeld&) = delete;
    SignalsHeld& operator=(const SignalsHeld&) = delete;

private:
    sigset_t before_{};
};

void replace(const fs::path& target, std::string_view content) {
    const fs::path draft = target.parent_path() / fmt::format(".pleat.{}~", gettid());
    const SignalsHeld no_draft_is_left;
    try {
        const fs::file_status old = fs::status(target);
        const int descriptor = checked(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0666));
        if (fs::exists(old)) fchmod(descriptor, static_cast<mode_t>(old.permissions()));
        write_and_close(descriptor, content);
        fs::rename(draft, target);
    } catch (const std::system_error&) {
        unlink(draft.c_str());
        throw;
    }
}

}  // namespace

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

void write_file(const fs::path& path, std::string_view content) try {
    const fs::path target = followed(path);
    if (const std::optional<int> descriptor = descriptor_named(target)) {
        // What was printed before comes first.
        std::fflush(stdout);
        write_all(*descriptor, content);
    } else if (fs::exists(path) && !fs::is_regular_file(path)) {
        write_and_close(checked(open(path.c_str(), O_WRONLY)), content);
    } else {
        replace(target, content);
    }
} catch (const std::system_error& error) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), error.code().message()));
}

}  // namespace pleat
