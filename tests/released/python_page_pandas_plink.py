from pandas_plink import read_plink1_bin

array = read_plink1_bin("testdata/study.bed", verbose=False)
same = api.fit(api.Inputs(genotypes=array, covar="testdata/study.covar"))
assert same.selected["BETA"].to_list() == selected["BETA"].to_list()
