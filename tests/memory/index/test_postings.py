async def test_words_found_together_match_as_they_do_one_by_one(diary):
    await diary.say("apple pie", "pear tart", "apple and pear")
    await diary.index.catch_up()
    postings = diary.index.postings
    words = [frozenset({"appl", "appel"}), frozenset({"quinc"}), frozenset({"pear", "tart"})]
    assert list(await postings.find_each(words, 3, breadth=1)) == [await postings.find(forms, 3) for forms in words]
