pub fn join(words: List(String)) -> String {
  case words {
    [] -> ""
    [last] -> last
    [first, ..rest] -> first <> " " <> join(rest)
  }
}
