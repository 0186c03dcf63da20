// index SECONDS: builds and queries a word index, through layers of templates that all get inlined.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <regex>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

static std::string make_word(std::minstd_rand &random)
{
	std::string word(3 + random() % 20, ' ');
	std::generate(word.begin(), word.end(), [&] { return 'a' + random() % 4; });
	return word;
}

template <typename Index> static size_t query(const std::vector<std::string> &words)
{
	Index index;
	for (const std::string &word : words)
		index[word.substr(0, 4)].insert(index[word.substr(0, 4)].end(), word);
	std::vector<std::pair<size_t, std::string>> ranks;
	for (const auto &[prefix, found] : index)
		ranks.emplace_back(found.size(), prefix);
	std::stable_sort(ranks.rbegin(), ranks.rend());
	return ranks.front().first;
}

template <typename... Lists> static size_t query_all(const std::vector<std::string> &words)
{
	return (... + (query<std::map<std::string, Lists>>(words) +
		       query<std::unordered_map<std::string, Lists>>(words)));
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 1;
	std::minstd_rand random;
	const std::regex pattern("(ab|cd)+a?d");
	size_t sum = 0;
	while (std::clock() < seconds * CLOCKS_PER_SEC) {
		std::vector<std::string> words(1000);
		std::generate(words.begin(), words.end(), [&] { return make_word(random); });
		sum += query_all<std::vector<std::string>, std::deque<std::string>,
				 std::set<std::string>>(words);
		sum += std::count_if(words.begin(), words.end(), [&](const std::string &word) {
			return std::regex_search(word, pattern);
		});
	}
	std::printf("%zu\n", sum);
}
